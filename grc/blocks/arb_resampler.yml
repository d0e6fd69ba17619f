label: GPU Arbitrary Resampler

positional: 4
parameters:
-   id: rate
    label: Resampling Rate
    dtype: real
    default: '1.0'
    live: true
    asserts: [1e-6 <= rate <= 1e6]
-   use: taps
    value: (${taps})
    live: true
-   id: flt_size
    label: Number of Filters
    dtype: int
    default: '32'
    hide: ${ 'none' if len(taps) else 'part' }
    asserts: [1 <= flt_size <= 2**16]
-   id: atten
    label: Stop Band (dB)
    dtype: real
    default: '100'
    hide: part
    asserts:
    - "0 < atten <= (260 if '64' in input_type + output_type else 130)  # Stop Band: use up to 130 dB, or 260 with doubles"
-   use: vlen
-   use: stream_options
-   use: either_output_type
    asserts:
    - "output_type == 'auto' or (output_type[0] == 'c') == (input_type[0] == 'c')  # Output Type: use a complex or a real one, as Input Type is"

inputs:
-   vlen: ${ vlen }
outputs:
-   dtype: complex if input_type[0] == 'c'
    vlen: ${ vlen }

documentation: |-
    Changes a stream's rate by any factor, on the GPU if there is one. It stands in for the Polyphase Arbitrary Resampler, but its time never drifts, and it loses no tag.

    Resampling Rate: the output's rate over the input's, such as 48000 / 44100. A slider may move it while the flowgraph runs.

    Taps: leave it empty for a filter that follows the rate and has no delay. That is flat to 0.4 of the lower of the two rates, and down by Stop Band from 0.6. Or give a low-pass filter at Input Rate * Number of Filters, whose sum is that number for unit gain. It then has the stock block's samples and delay, and the taps stay as the rate moves.

    The output is real if Input Type is real, and else complex.

    Vector Length: each element is resampled as a stream of its own. Input Rate is then that of one element.

    $tuning rx_rate and rx_time come out true for the new rate.

    $device

    $input

    $clipping

    $cmd
