label: GPU Signal Source

positional: 3
parameters:
-   {use: samp_rate, label: Sample Rate (Hz)}
-   id: freqs_hz
    label: Frequencies (Hz)
    dtype: real_vector
    default: '[1000]'
    live: true
    asserts:
    - "len(freqs_hz) <= 128  # Frequencies: give up to 128"
    - "all(abs(freq - center_freq) <= samp_rate / 2 for freq in freqs_hz)  # Frequencies are absolute: stay within half of Sample Rate of Center Freq"
-   id: amplitudes
    label: Amplitudes
    dtype: real_vector
    default: '[1]'
    unused_if: len(freqs_hz) == 0
    live: true
    asserts:
    - "len(amplitudes) in (1, len(freqs_hz))  # Amplitudes: give one for each tone, or one for all"
-   id: noise_power
    label: Noise Power
    dtype: real
    default: '0'
    live: true
    asserts: [noise_power >= 0]
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part
    asserts: [0 <= seed < 2**63]
-   id: n_samples
    label: Samples (0 = no end)
    dtype: int
    default: '0'
    hide: until_set
    value: (${n_samples}) or None
    asserts: [n_samples >= 0]
-   use: device
-   use: center_freq
-   use: buffer_bytes
-   use: output_type

outputs: [domain: stream]

documentation: |-
    Complex tones and Gaussian noise, made on the GPU if there is one. It runs as fast as its samples are taken, so put a Throttle straight after it to watch it.

    It acts as a radio would. Frequencies are absolute, in Hz, and within half of Sample Rate of Center Freq. Leave them empty for noise alone. It sends rx_rate and rx_freq tags, and a tone that a retune leaves outside the band falls silent.

    Amplitudes: one for each tone, or one for all. A tone's power is its amplitude squared.

    Noise Power: the mean of |x|^2 over the whole band. One Seed gives the same noise on every run and every device.

    Samples: the stream ends after so many.

    Output Type: Automatic is complex floats. Doubles are computed in double, and halves use an int port. $clipping

    $device

    Buffer: the ring that a CPU block reads from. Lower it for changes to show sooner behind a Throttle, or raise it for speed.

    $cmd
