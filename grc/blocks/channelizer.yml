label: GPU Channelizer

positional: 4
parameters:
-   id: numchans
    label: Channels
    dtype: int
    default: '4'
    asserts: [1 <= numchans <= 2**20]
-   {use: taps, live: true}
-   id: oversample_rate
    label: Oversampling Ratio
    dtype: real
    default: '1'
    asserts:
    - "1 <= oversample_rate <= numchans and abs(numchans / oversample_rate - round(numchans / oversample_rate)) <= 1e-5  # Oversampling Ratio: use Channels divided by a whole number"
-   id: atten
    label: Attenuation (dB)
    dtype: real
    default: '100'
    hide: part
    unused_if: len(taps) > 0
    asserts: [0 < atten <= 140]
-   id: passband
    label: Pass Band (spacings)
    dtype: real
    default: '0.4'
    hide: part
    unused_if: len(taps) > 0
    asserts:
    - "0 < passband <= oversample_rate / 2 - 0.09999  # Pass Band: use up to Oversampling Ratio / 2 - 0.1"
-   id: channel_map
    label: Channel Map
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if len(channel_map) else 'all' if len(channel_freqs_hz) else 'part' }
    live: true
    asserts:
    - "all(0 <= channel < numchans for channel in channel_map)  # Channel Map: use 0 to Channels - 1"
-   id: channel_freqs_hz
    label: Channel Freqs (Hz)
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(channel_freqs_hz) else 'all' if len(channel_map) else 'part' }
    live: true
    asserts:
    - "len(channel_map) == 0 or len(channel_freqs_hz) == 0  # Give Channel Map or Channel Freqs, not both"
    - "all(abs(freq - center_freq) <= samp_rate / 2 for freq in channel_freqs_hz)  # Channel Freqs: stay within half of Input Rate of Center Freq"
-   id: vector_output
    label: Output
    dtype: bool
    option_labels: [A port for each channel, One vector]
    hide: part
    asserts:
    - "vector_output or (len(channel_map) or len(channel_freqs_hz) or numchans) <= 1024  # Output: for so many channels, choose One vector"
-   use: stream_options
-   id: sample_delay
    label: Tag Delay (x Channels samples)
    category: Advanced
    dtype: int
    default: '0'
    hide: part
    value: false
    asserts: [sample_delay >= 0]

after_make: self.${id}.declare_sample_delay(${sample_delay})

inputs: [domain: stream]
outputs:
-   vlen: ${ (len(channel_map) or len(channel_freqs_hz) or numchans) if vector_output else 1 }
    # Without a limit, a slip of the keyboard would freeze the canvas.
    multiplicity: ${ 1 if vector_output else min(len(channel_map) or len(channel_freqs_hz) or numchans, 1024) }

documentation: |-
    Splits a stream into equal channels, on the GPU if there is one. With the same taps it gives the samples of the Polyphase Channelizer.

    Channel k is centred k / Channels of the input rate above the centre frequency. The upper half are the negative frequencies. Each comes out as complex samples, at Input Rate * Oversampling Ratio / Channels, and (number of taps - 1) / 2 input samples late.

    Taps: a low-pass filter at the input rate. Leave it empty for one of unit gain that is flat to Pass Band, in channel spacings from the centre, and down by Attenuation (up to 140 dB) from 0.2 further out. A signal that fills its channel, as FM does, needs more than 0.4: try 0.9, with an Oversampling Ratio of 2.

    Oversampling Ratio: Channels divided by a whole number, such as 1, 2 or 4/3.

    Channel Map or Channel Freqs: list the channels that you want, by number or in Hz, and there are only that many outputs. A frequency picks the nearest channel, and follows it when the radio retunes. The entries can change while running, but not their count.

    Output: a port for each channel, up to 1024, or one vector of them all. A vector suits many channels, and the GPU Resampler, Welch Spectrum and X Engine take it as it is.

    $tuning Those tags and rx_time come out true for each channel. Tag Delay moves all tags later, in steps of Channels input samples.

    $device

    $input

    $clipping

    $cmd
