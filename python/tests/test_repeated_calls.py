"""What the array functions remember from one call for the next."""

import numpy as np
import pytest
from gpudsp._snapshots import snapshot


@pytest.mark.parametrize("length", [10, 5_001, 1_200_001])
def test_a_snapshot_shows_a_change_of_any_one_value(length):
    values = np.arange(length, dtype="f4")
    assert (snapshot(values) is snapshot(values.copy())) == (length > 10)
    for place in (0, 1, length // 2 + 1, length - 1):
        values[place] = -1
        assert snapshot(values) == values.tobytes()
    assert snapshot(values[::-2]) == values[::-2].tobytes()
