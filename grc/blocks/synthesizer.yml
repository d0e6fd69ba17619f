label: GPU Synthesizer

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
    - "oversample_rate == 1 or passband >= 0.4  # Pass Band: use 0.4 or more"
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
    - "all(abs(freq - center_freq) <= samp_rate * numchans / oversample_rate / 2 for freq in channel_freqs_hz)  # Channel Freqs: stay within half of the output rate of Center Freq"
-   id: vector_input
    label: Input
    dtype: bool
    option_labels: [A port for each channel, One vector]
    hide: part
    asserts:
    - "vector_input or (len(channel_map) or len(channel_freqs_hz) or numchans) <= 1024  # Input: for so many channels, choose One vector"
-   use: stream_options

inputs:
-   vlen: ${ (len(channel_map) or len(channel_freqs_hz) or numchans) if vector_input else 1 }
    # Without a limit, a slip of the keyboard would freeze the canvas.
    multiplicity: ${ 1 if vector_input else min(len(channel_map) or len(channel_freqs_hz) or numchans, 1024) }
outputs: [domain: stream]

documentation: |-
    Joins equal channels into one stream, on the GPU if there is one. With the same taps and an Oversampling Ratio of 1, it gives the samples of the Polyphase Synthesizer.

    Channel k is centred k / Channels of the output rate above the centre frequency. The upper half are the negative frequencies. The output is complex, at Input Rate * Channels / Oversampling Ratio, and (number of taps - 1) / 2 output samples late.

    Taps: a low-pass filter at the output rate. Leave it empty for one of unit gain that is flat to 0.4 of the channel spacing, and down by Attenuation (up to 140 dB) from 0.6.

    Oversampling Ratio: Channels divided by a whole number, such as 1, 2 or 4/3. From 8/7 up, it gives back the input of a GPU Channelizer that has the same Channels, Oversampling Ratio, Attenuation and Pass Band, if both have empty Taps.

    Channel Map or Channel Freqs: list where each input goes, by number or in Hz, and there are only that many inputs. A frequency picks the nearest channel. Other channels are silent, and inputs of one channel are added. The entries can change while running, but not their count.

    Input: a port for each channel, up to 1024, or one vector of them all. A vector suits many channels.

    Input Rate is that of one channel, and Center Freq is the centre of the whole band. They win over the first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags. Those tags and rx_time come out true for the band.

    $device

    $input

    $clipping

    $cmd
