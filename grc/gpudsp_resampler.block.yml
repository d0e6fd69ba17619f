id: gpudsp_resampler
label: GPU Resampler
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: interpolation
    label: Interpolation
    dtype: int
    default: '1'
-   id: decimation
    label: Decimation
    dtype: int
    default: '1'
-   id: taps
    label: Taps
    dtype: ${ tap_type.taps }
    default: '[]'
    hide: ${ 'none' if len(taps) else 'part' }
-   id: fractional_bw
    label: Fractional BW
    dtype: real
    default: '0.4'
    hide: ${ 'all' if len(taps) else 'part' }
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
-   id: align
    label: Alignment
    dtype: enum
    default: stock
    options: [stock, causal, centered]
    option_labels: [As the stock block, Causal (upfirdn), Centered (resample_poly)]
    hide: part
-   id: tap_type
    label: Tap Type
    dtype: enum
    default: real
    options: [real, complex]
    option_labels: [Real, Complex]
    option_attributes:
        taps: [real_vector, complex_vector]
    hide: part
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
        filtered: [complex, float, complex, complex, complex, float, float]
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
    vlen: ${ vlen }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: ${ 'complex' if tap_type == 'complex' else input_type.filtered }
    vlen: ${ vlen }

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ interpolation >= 1  # Interpolation }"
- "${ decimation >= 1  # Decimation }"
- "${ len(taps) > 0 or fractional_bw < 0.5  # Fractional BW }"
- "${ 1 <= vlen <= 2**20  # Vector Length }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: from gnuradio import gpudsp
    # A list may be typed bare or left empty, so it stands in parentheses.
    make: |-
        gpudsp.resampler(
            ${interpolation},
            ${decimation},
            (${taps}),
        % if not len(taps()):
            ${fractional_bw},
        % endif
            vlen=${vlen},
            align="${align}",
            tap_type="${tap_type}",
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_taps((${taps}))

documentation: |-
    Changes a stream's rate by Interpolation / Decimation, on the GPU if there is one. It gives the samples of the Rational Resampler. With both at 1 it is a plain FIR filter.

    The output is float if Input Type and Tap Type are both real, and else complex.

    Taps: a low-pass filter at Input Rate * Interpolation, whose sum is the interpolation for unit gain. Leave it empty for the stock block's filter, which is flat to Fractional BW times the lower of the two rates. So 0.4 passes 19.2 kHz at 48 kS/s.

    Vector Length: each element is resampled as a stream of its own. Set it to the channel count behind a GPU Channelizer with one vector as its output. Input Rate is then that of one channel.

    Alignment: the stock block's signal comes out early by half the filter's length, a causal one late by as much, and a centered one on time with its tags.

    Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags. rx_rate and rx_time come out true for the new rate.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of taps, samp_rate and center_freq.

file_format: 1
