"""Random samples in every input format."""

import numpy as np

# name: (dtype of a part, parts in a sample, offset, full scale)
USUAL_FORMATS = {
    "cf32": (np.float32, 2, 0, 1),
    "f32": (np.float32, 1, 0, 1),
    "ci16": (np.int16, 2, 0, 32768),
    "ci8": (np.int8, 2, 0, 128),
    "cu8": (np.uint8, 2, 127.5, 128),
    "i16": (np.int16, 1, 0, 32768),
    "i8": (np.int8, 1, 0, 128),
}
BFLOAT = np.dtype(np.uint16)  # its bits, since NumPy has no such type
FORMATS = USUAL_FORMATS | {
    "c" * (parts - 1) + name: (dtype, parts, 0, 1)
    for name, dtype in (("f64", np.float64), ("f16", np.float16), ("bf16", BFLOAT))
    for parts in (1, 2)
}


def values_of(raw, sample_type, parts=None):
    """What raw parts, [..., parts], stand for."""
    dtype, its_parts, offset, scale = FORMATS[sample_type]
    if dtype is BFLOAT:
        raw = (raw.astype(np.uint32) << 16).view(np.float32)
    values = np.ascontiguousarray((raw.astype(np.float64) - offset) / scale)
    return values.view(complex if (parts or its_parts) == 2 else float)[..., 0]


def stored_as(values, sample_type):
    """The nearest raw parts, [..., parts], and which of them clip."""
    dtype, parts, offset, scale = FORMATS[sample_type]
    exact = np.stack([values.real, values.imag][:parts], -1).astype(np.float64)
    no_clips = np.zeros(exact.shape, bool)
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype is BFLOAT:  # 8 bits of precision
            fraction, exponent = np.frexp(exact)
            near = np.ldexp(np.rint(256 * fraction) / 256, exponent).astype(np.float32)
            return (near.view(np.uint32) >> 16).astype(dtype), no_clips
        if np.dtype(dtype).kind == "f":
            return exact.astype(dtype), no_clips
    limits = np.iinfo(dtype)
    scaled = np.where(np.isnan(exact), 0, exact) * scale
    whole = np.floor(scaled) + offset + 0.5 if offset else np.rint(scaled)
    kept = np.clip(whole, limits.min, limits.max)
    return kept.astype(dtype), (kept != whole) | np.isnan(exact)


def random_samples(rng, input_type, shape):
    """The raw parts, [*shape, parts], and the values that they stand for."""
    dtype, parts = FORMATS[input_type][:2]
    if dtype in (np.float32, np.float64):
        raw = rng.standard_normal((*shape, parts), dtype)
    elif input_type.endswith("f16"):
        normal = rng.standard_normal((*shape, 2)).view(complex)[..., 0]
        raw = stored_as(normal, input_type)[0]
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
