id: gpudsp_lag_correlator
label: GPU Lag Correlator
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: ninputs
    label: Inputs
    dtype: int
    default: '2'
-   id: length
    label: Length (samples)
    dtype: int
    default: '65536'
-   id: max_lag
    label: Max Lag (samples)
    dtype: int
    default: '512'
-   id: band_hz
    label: Band (Hz)
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(band_hz) else 'part' }
-   id: whiten
    label: Whiten
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cpu, cuda]
    hide: part
-   id: input_type
    label: Input Type
    dtype: enum
    default: cf32
    options: [cf32, f32, ci16, ci8, cu8, i16, i8]
    option_labels: [Complex, Float, Complex int16, Complex int8, Complex uint8 (RTL-SDR), Short, Signed byte]
    option_attributes:
        port: [complex, float, sc16, sc8, sc8, short, byte]
    hide: part
-   id: samp_rate
    label: Input Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Freq (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: buffer_bytes
    label: Buffer (bytes, 0 = auto)
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: ${ input_type.port }
    multiplicity: ${ min(ninputs, 64) }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ (ninputs - 1) * (2 * max_lag + 1) }
-   domain: message
    id: peak
    optional: true

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ 2 <= ninputs <= 64  # Inputs }"
- "${ length >= 1 and length * ninputs <= 2**28  # Length: with all the inputs, up to 2^28 samples }"
- "${ 0 <= max_lag < length and max_lag * (ninputs - 1) <= 2**24  # Max Lag: use less than Length }"
- "${ len(band_hz) == 0 or len(band_hz) == 2 and band_hz[0] <= band_hz[1]  # Band: give the low frequency and then the high one }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.lag_correlator(
            ${ninputs},
            ${length},
            ${max_lag},
            band_hz=(${band_hz}),
            whiten=${whiten},
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_band_hz((${band_hz}))
    - set_whiten(${whiten})

documentation: |-
    Measures how much later than input 0 each of the other Inputs is, on the GPU if there is one. The numbers are those of SciPy's correlate.

    It gives one complex vector for each Length samples. For input 1, then input 2 and so on, that holds 2 * Max Lag + 1 values, from -Max Lag to Max Lag. A late input peaks at a positive lag. A greater Length finds a weaker signal.

    The peak port gives a dictionary for each vector: its number as item, and lag_samples, magnitude and phase_rad, with a value for each input after the first. The lag is to a fraction of a sample; divide it by the input rate for seconds. There is always a peak, even in noise, so watch its magnitude.

    Band: the two radio frequencies in Hz between which the signal lies, or empty for all.

    Whiten keeps only each frequency's phase (GCC-PHAT). That sharpens the peak, keeps a strong carrier from hiding it, and makes a perfect match read 1.

    Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of band_hz, whiten, samp_rate and center_freq. With flush (True) it sends the open average at once.

file_format: 1
