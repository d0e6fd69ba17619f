label: GPU Lag Correlator

positional: 3
parameters:
-   use: ninputs
-   id: length
    label: Length (samples)
    dtype: int
    default: '65536'
    asserts:
    - "length >= 1 and length * ninputs <= 2**28  # Length: with all the inputs, up to 2^28 samples"
-   id: max_lag
    label: Max Lag (samples)
    dtype: int
    default: '512'
    asserts:
    - "0 <= max_lag < length and max_lag * (ninputs - 1) <= 2**24  # Max Lag: use less than Length"
-   use: band_hz
-   {id: whiten, label: Whiten, dtype: bool, live: true}
-   use: stream_options
-   use: visibility_type

inputs:
-   multiplicity: ${ min(ninputs, 64) }
outputs:
-   vlen: ${ (ninputs - 1) * (2 * max_lag + 1) }
-   id: peak

documentation: |-
    Measures how much later than input 0 each of the other Inputs is, on the GPU if there is one. The numbers are those of SciPy's correlate.

    It gives one complex vector for each Length samples. For input 1, then input 2 and so on, that holds 2 * Max Lag + 1 values, from -Max Lag to Max Lag. A late input peaks at a positive lag. A greater Length finds a weaker signal.

    The peak port gives a dictionary for each vector: its number as item, and lag_samples, magnitude and phase_rad, with a value for each input after the first. The lag is to a fraction of a sample; divide it by the input rate for seconds. There is always a peak, even in noise, so watch its magnitude.

    Band: the two radio frequencies in Hz between which the signal lies, or empty for all.

    Whiten keeps only each frequency's phase (GCC-PHAT). That sharpens the peak, keeps a strong carrier from hiding it, and makes a perfect match read 1.

    $tuning

    $device

    $input

    $cmd $flush
