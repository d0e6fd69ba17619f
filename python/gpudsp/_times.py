"""Moments, as users give them."""

import numbers
import re
from datetime import datetime, timezone

Time = float | str | datetime

# A clock that reads less than this counts from power-on, not from 1970.
EARLIEST_UTC_S = 1e9
_LATEST_UTC_S = 4.1e9  # 2099, where ERFA's ephemeris of the Earth ends


def unix_time(name: str, value: Time) -> float:
    """Text or a datetime with no time zone is UTC."""
    moment: object = value
    if isinstance(value, str) and re.fullmatch(r"\s*\d{9,}(\.\d*)?\s*", value):
        moment = float(value)  # as GRC hands it over
    elif isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value.strip().removesuffix("Z"))
        except ValueError:
            moment = None
    if isinstance(moment, datetime):
        moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    if not isinstance(moment, numbers.Real) or not 0 <= float(moment) <= _LATEST_UTC_S:
        raise ValueError(
            f"{name} is {value!r}; use Unix seconds, a datetime or text such as "
            "'2024-03-01T12:00:00', from 1970 to 2099"
        )
    return float(moment)
