"""Where a source stands in a site's sky, by ERFA.

It allows for precession, nutation, aberration, light deflection and the Sun's parallax.
It leaves out polar motion (under 0.6 arcseconds), and refraction, which delays every
antenna of a level array alike. Times are Unix seconds, and directions are unit vectors
of (east, north, up) unless they are said to be otherwise.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .observation import Floats, Site, Source, require

LIGHT_M_PER_S = 299_792_458.0
UNIX_EPOCH_JD = 2_440_587.5
DAY_S = 86_400.0

_EARTH_RAD_PER_S = 7.292115e-5
# True since 2017. Each second that it is off moves the Sun by 0.04 arcseconds.
_TT_MINUS_UTC_S = 69.184
# All but the Earth's turning is slow, so it is worked out this often and interpolated.
_NODE_S = 600.0
_NUDGE_RAD = 1e-5


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def rate_of(function: Callable[[Floats], Floats], times_s: Floats) -> Floats:
    """By a central difference, whose error is 1e-9 of a sidereal term's greatest rate."""
    return (function(times_s + 1) - function(times_s - 1)) / 2


class Sky:
    """With no source, it looks at the zenith."""

    def __init__(self, site: Site, source: Source | None) -> None:
        self._erfa = require("erfa")
        self.site, self.source = site, source
        self._latitude = np.radians(site.latitude_deg)
        self._longitude = np.radians(site.longitude_deg)
        sin, cos = np.sin(self._latitude), np.cos(self._latitude)
        # Its rows are east, north and up; its x is where the meridian cuts the equator.
        self._to_local = np.array([[0, 1, 0], [-sin, 0, cos], [cos, 0, sin]])
        self._position_m = self._erfa.gd2gc(1, 0.0, self._latitude, site.height_m)
        self._latest: tuple[Floats, Floats] = (np.empty(0), np.empty(0))

    def delays_s(self, positions_m: Floats, times_s: Floats) -> Floats:
        """[time, position]: how long after the site's origin the wavefront arrives."""
        ahead_m: Floats = self._directions(times_s)[0] @ positions_m.T
        return ahead_m / -LIGHT_M_PER_S

    def parallactic_angle_rad(self, times_s: Floats) -> Floats:
        angle: Floats = self._erfa.hd2pa(
            *self._hour_angle_and_dec(self._directions(times_s)[0]), self._latitude
        )
        return angle

    def sidereal_time_rad(self, times_s: Floats) -> Floats:
        """Local and apparent."""
        return (self._rotation(times_s) - self._slow(times_s)[:, 6]) % (2 * np.pi)

    def frame(self, times_s: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The axes u, v and w as [time, axis, 3], with v towards ICRS north; the apparent
        right ascension and declination; and the position angle of v."""
        sidereal = self.sidereal_time_rad(times_s)
        if self.source is None:
            zeros = np.zeros_like(times_s)
            axes = np.tile(np.eye(3), (len(times_s), 1, 1))
            return axes, sidereal, zeros + self._latitude, zeros
        w, nudged = self._directions(times_s)
        u = _unit(np.cross(nudged - w, w))
        hour_angle, dec = self._hour_angle_and_dec(w)
        pole = self._to_local[:, 2]
        v = np.cross(w, u)
        return (
            np.stack([u, v, w], axis=1),
            (sidereal - hour_angle) % (2 * np.pi),
            dec,
            np.arctan2(-u @ pole, v @ pole),
        )

    def sun_icrs_rad(self, times_s: Floats) -> tuple[Floats, Floats]:
        """The Sun's astrometric right ascension and declination, from the site."""
        earth = self._astrometry(times_s)[0]
        rotation = self._rotation(times_s)
        across, _, along = self._position_m / self._erfa.DAU
        site = np.stack(
            np.broadcast_arrays(
                across * np.cos(rotation), across * np.sin(rotation), along
            ),
            axis=-1,
        )
        sun = -earth["eh"] * earth["em"][:, None] - self._erfa.trxp(earth["bpn"], site)
        ra, dec = self._erfa.c2s(sun)
        return ra % (2 * np.pi), dec

    def _hour_angle_and_dec(self, directions: Floats) -> tuple[Floats, Floats]:
        east_of_meridian, dec = self._erfa.c2s(directions @ self._to_local)
        return -east_of_meridian, dec

    def _rotation(self, times_s: Floats) -> Floats:
        days, seconds = np.divmod(times_s, DAY_S)
        fraction = (seconds + (self.site.dut1_s or 0.0)) / DAY_S
        angle: Floats = self._erfa.era00(UNIX_EPOCH_JD + days, fraction) + self._longitude
        return angle

    def _directions(self, times_s: Floats) -> Floats:
        """[2, time, 3]: to the source, and to a point just north of it."""
        slow, rotation = self._slow(times_s), self._rotation(times_s)
        x, y, z = slow[:, :6].reshape(-1, 2, 3).T
        sin, cos = np.sin(rotation), np.cos(rotation)
        seen = np.stack([cos * x + sin * y, cos * y - sin * x, z], axis=-1)
        seen = _unit(seen - slow[:, 7:] * self._position_m)
        # The site's own speed, eastwards, adds to the aberration.
        seen[..., 1] += _EARTH_RAD_PER_S * self._position_m[0] / LIGHT_M_PER_S
        local: Floats = _unit(seen) @ self._to_local.T
        return local

    def _slow(self, times_s: Floats) -> Floats:
        before, fraction = np.divmod(times_s / _NODE_S, 1)
        needed = np.union1d(before, before + 1)
        nodes, values = self._latest
        if not nodes.size or not np.isin(needed, nodes).all():
            nodes, values = self._latest = needed, self._at_nodes(needed * _NODE_S)
        row = np.searchsorted(nodes, before)
        found: Floats = values[row] + fraction[:, None] * (values[row + 1] - values[row])
        return found

    def _astrometry(self, times_s: Floats) -> tuple[Any, Floats]:
        days = (times_s + _TT_MINUS_UTC_S) / DAY_S
        earth, origins = self._erfa.apci13(UNIX_EPOCH_JD, days)
        return earth, origins

    def _at_nodes(self, times_s: Floats) -> Floats:
        """[time, 8]: the two directions in CIRS from the Earth's centre, the equation of
        the origins, and one over the distance in metres."""
        erfa, source = self._erfa, self.source or Source()
        earth, origins = self._astrometry(times_s)
        if source.body:
            ra, dec = erfa.c2s(-earth["eh"])
            nearness = 1 / (earth["em"] * erfa.DAU)
        else:
            ra, dec = np.radians([source.ra_deg, source.dec_deg])
            nearness = np.zeros_like(times_s)
        columns = []
        for nudge in (0, _NUDGE_RAD):
            ray = erfa.s2c(ra, dec + nudge)
            if not source.body:
                ray = erfa.ldsun(ray, earth["eh"], earth["em"])
            ray = erfa.ab(ray, earth["v"], earth["em"], earth["bm1"])
            columns.append(erfa.rxp(earth["bpn"], ray))
        if source.body:
            # The nudge then lies along the pole, and so is still north after parallax.
            columns[1] *= 1 + _NUDGE_RAD * np.tan(dec)[:, None]
        return np.column_stack([*columns, origins, nearness])
