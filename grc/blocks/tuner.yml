label: GPU Tuner

positional: 3
parameters:
-   id: freqs_hz
    label: Frequencies (Hz)
    dtype: real_vector
    default: '[1000]'
    live: true
    asserts:
    - "1 <= len(freqs_hz) <= 65536  # Frequencies: give 1 to 65536"
    - "center_freq == 0 or all(abs(freq - center_freq) <= samp_rate / 2 for freq in freqs_hz)  # Frequencies: stay within half of Input Rate of Center Freq"
-   use: samp_rate
-   id: out_rate_hz
    label: Output Rate (Hz)
    dtype: real
    default: samp_rate / 4
    asserts:
    - "0 < out_rate_hz <= samp_rate  # Output Rate: use up to Input Rate"
-   id: bandwidth_hz
    label: Bandwidth (Hz)
    dtype: real_vector
    default: '[]'
    hide: until_set
    unused_if: len(taps) > 0
    asserts:
    - "len(bandwidth_hz) in (0, 1, len(freqs_hz)) and all(0 < width <= out_rate_hz for width in bandwidth_hz)  # Bandwidth: give one, or one for each frequency, up to Output Rate"
-   use: taps
    asserts:
    - "len(taps) == 0 or out_rate_hz > 0 and abs(samp_rate / out_rate_hz - round(samp_rate / out_rate_hz)) < 1e-8  # Taps: Input Rate over Output Rate must be a whole number"
-   id: atten
    label: Attenuation (dB)
    dtype: real
    default: '80'
    hide: part
    unused_if: len(taps) > 0
    asserts: [20 <= atten <= 120]
-   id: doppler
    label: Doppler File
    dtype: file_open
    default: ''
    hide: until_set
    value: (${doppler}) or None
    live: true
-   use: start_time
-   id: vector_output
    label: Output
    dtype: bool
    option_labels: [A port for each tuner, One vector]
    hide: part
    asserts:
    - "vector_output or len(freqs_hz) <= 1024  # Output: for so many tuners, choose One vector"
-   use: stream_options

commands: [freqs_hz, doppler, samp_rate, center_freq]
inputs: [domain: stream]
outputs:
-   vlen: ${ max(len(freqs_hz), 1) if vector_output else 1 }
    # Without a limit, a slip of the keyboard would freeze the canvas.
    multiplicity: ${ 1 if vector_output else min(max(len(freqs_hz), 1), 1024) }

documentation: |-
    Moves each of many frequencies to 0 Hz, filters, and resamples to any Output Rate, on the GPU if there is one. It does the work of a Frequency Xlating FIR Filter for each, and never drifts.

    Frequencies: absolute if a centre is known, by Center Freq or an rx_freq tag, and else offsets. They can change while running, as by a slider, but not their count. When the radio retunes they stay where they are, and one that is then outside the band gives zeros, and its port or vector is tagged spoiled.

    Bandwidth: the flat, two-sided pass band, for all or for each. Empty is 0.8 of Output Rate. The response is down by Attenuation (20 to 120 dB) from 0.75 of Bandwidth, or 0.6 of Output Rate if that is less, on each side. The output has no delay in its time, and comes in bursts, some tens of milliseconds late.

    Taps: a low-pass filter at Input Rate in place of that, which gives the stock block's samples. Input Rate over Output Rate must then be a whole number.

    Doppler File: rows of a time in seconds, and the Hz to add to Frequencies then, as gr-satellites reads them. Times are Unix time, or count from the stream's start. Start Time is that of the first sample, such as 2024-03-01T12:00:00, or time.time() for a live radio; leave it empty if rx_time tags have the date. Where the file does not cover the stream, the output is tagged spoiled.

    Output: a port for each tuner, up to 1024, or one vector of them all.

    $tuning Those tags and rx_time come out true for each tuner.

    $device

    $input

    $clipping

    $cmd It also takes the freq message of the stock block and the QT GUI sinks, for a single tuner.
