"""Random samples in every input format."""

import numpy as np

# name: (dtype of a part, parts in a sample, offset, full scale)
FORMATS = {
    "cf32": (np.float32, 2, 0, 1),
    "f32": (np.float32, 1, 0, 1),
    "ci16": (np.int16, 2, 0, 32768),
    "ci8": (np.int8, 2, 0, 128),
    "cu8": (np.uint8, 2, 127.5, 128),
    "i16": (np.int16, 1, 0, 32768),
    "i8": (np.int8, 1, 0, 128),
}


def values_of(raw, input_type):
    """What raw parts, [..., parts], stand for."""
    _, parts, offset, scale = FORMATS[input_type]
    return (raw.astype(np.float64) - offset) / scale @ np.array([1, 1j][:parts])


def random_samples(rng, input_type, shape):
    """The raw parts, [*shape, parts], and the values that they stand for."""
    dtype, parts = FORMATS[input_type][:2]
    if dtype is np.float32:
        raw = rng.standard_normal((*shape, parts), dtype)
    else:
        limits = np.iinfo(dtype)
        raw = rng.integers(limits.min, limits.max, (*shape, parts), dtype, endpoint=True)
    return raw, values_of(raw, input_type)


def noise(n, seed=0):
    return random_samples(np.random.default_rng(seed), "cf32", (n,))[0].view(
        np.complex64
    )[:, 0]


def random_taps(n, seed=1):
    return np.random.default_rng(seed).standard_normal(n, np.float32)
