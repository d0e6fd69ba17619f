label: GPU Resampler

positional: 4
parameters:
-   id: interpolation
    label: Interpolation
    dtype: int
    default: '1'
    asserts: [interpolation >= 1]
-   id: decimation
    label: Decimation
    dtype: int
    default: '1'
    asserts: [decimation >= 1]
-   use: taps
    dtype: ${ tap_type.taps }
    hide: ${ 'none' if len(taps) else 'part' }
    value: (${taps})
    live: true
-   id: fractional_bw
    label: Fractional BW
    dtype: real
    default: '0.4'
    hide: part
    unused_if: len(taps) > 0
    asserts: [fractional_bw < 0.5]
-   use: vlen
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
-   use: stream_options
-   use: either_output_type
    asserts:
    - "output_type == 'auto' or (output_type[0] == 'c') == (tap_type == 'complex' or input_type[0] == 'c')  # Output Type: use a real one if Input Type and Tap Type are real, and else a complex one"

inputs:
-   vlen: ${ vlen }
outputs:
-   dtype: complex if tap_type == 'complex' or input_type[0] == 'c'
    vlen: ${ vlen }

documentation: |-
    Changes a stream's rate by Interpolation / Decimation, on the GPU if there is one. It gives the samples of the Rational Resampler. With both at 1 it is a plain FIR filter.

    The output is real if Input Type and Tap Type are both real, and else complex.

    Taps: a low-pass filter at Input Rate * Interpolation, whose sum is the interpolation for unit gain. Leave it empty for the stock block's filter, which is flat to Fractional BW times the lower of the two rates. So 0.4 passes 19.2 kHz at 48 kS/s.

    Vector Length: each element is resampled as a stream of its own. Set it to the channel count behind a GPU Channelizer with one vector as its output. Input Rate is then that of one channel.

    Alignment: the stock block's signal comes out early by half the filter's length, a causal one late by as much, and a centered one on time with its tags.

    $tuning rx_rate and rx_time come out true for the new rate.

    $device

    $input

    $clipping

    $cmd
