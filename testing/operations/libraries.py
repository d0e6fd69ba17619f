"""The same test on NumPy, CuPy and PyTorch."""

import numpy as np
import pytest

# Each is a library and a device. The machines with a GPU are those that have the others.
PLACES = [
    "numpy-cpu",
    "numpy-fake",
    *(
        pytest.param(name, marks=pytest.mark.gpu)
        for name in ("numpy-cuda", "cupy-cuda", "torch-cuda", "torch-cpu")
    ),
]


class Library:
    """Makes arrays of one library and place, and reads them back."""

    def __init__(self, name, device):
        self.name, self.device = name, device
        self.module = np if name == "numpy" else pytest.importorskip(name)

    def of(self, array):
        if self.name != "torch":
            return self.module.asarray(array)
        return self.module.from_numpy(array.copy()).to(self.device)

    def back(self, array):
        assert isinstance(array, type(self.of(np.zeros(1))))
        if self.name == "torch":
            assert array.device.type == self.device
            return array.cpu().numpy()
        return array.get() if self.name == "cupy" else array
