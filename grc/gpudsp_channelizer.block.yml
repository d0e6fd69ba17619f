id: gpudsp_channelizer
label: GPU Channelizer
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: numchans
    label: Channels
    dtype: int
    default: '4'
-   id: taps
    label: Taps
    dtype: real_vector
    default: '[]'
-   id: oversample_rate
    label: Oversampling Ratio
    dtype: real
    default: '1'
-   id: atten
    label: Attenuation (dB)
    dtype: real
    default: '100'
    hide: ${ 'all' if len(taps) else 'part' }
-   id: channel_map
    label: Channel Map
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if len(channel_map) else 'part' }
-   id: channel_freqs_hz
    label: Channel Frequencies (Hz)
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(channel_freqs_hz) else 'part' }
-   id: vector_output
    label: Output
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [A port for each channel, One vector]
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
    hide: part
-   id: samp_rate
    label: Input Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: buffer_bytes
    label: Buffer (bytes, 0 for automatic)
    category: Advanced
    dtype: int
    default: '0'
    hide: part
-   id: sample_delay
    label: Tag Delay
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: ${ input_type.port }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ (len(channel_map) or len(channel_freqs_hz) or numchans) if vector_output else 1 }
    multiplicity: ${ 1 if vector_output else len(channel_map) or len(channel_freqs_hz) or numchans }

asserts:
- ${ 1 <= numchans <= 2**20 }
- ${ 1 <= oversample_rate <= numchans }
- ${ oversample_rate <= 0 or abs(numchans / oversample_rate - round(numchans / oversample_rate)) <= 1e-5 }
- ${ 0 < atten <= 140 }
- ${ all(0 <= channel < numchans for channel in channel_map) }
- ${ len(channel_map) == 0 or len(channel_freqs_hz) == 0 }
- ${ len(channel_freqs_hz) == 0 or center_freq - samp_rate / 2 <= min(channel_freqs_hz) <= max(channel_freqs_hz) <= center_freq + samp_rate / 2 }
- ${ samp_rate > 0 }
- ${ buffer_bytes >= 0 and sample_delay >= 0 }

templates:
    imports: from gnuradio import gpudsp
    # A list may be typed bare or left empty, so each stands in parentheses.
    make: |-
        gpudsp.channelizer(
            ${numchans},
            (${taps}),
            ${oversample_rate},
            ${atten},
            channel_map=(${channel_map}),
            channel_freqs_hz=(${channel_freqs_hz}),
            vector_output=${vector_output},
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
        self.${id}.declare_sample_delay(${sample_delay})
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_taps((${taps}))
    - set_channel_map((${channel_map}))
    - set_channel_freqs_hz((${channel_freqs_hz}))

documentation: |-
    Splits a stream into equal channels, on the GPU if there is one. With the same taps it gives the samples of the Polyphase Channelizer.

    Channel k is centred k / Channels of the input rate above the centre frequency. The upper half are the negative frequencies. Each comes out as complex floats, at Input Rate * Oversampling Ratio / Channels, and (number of taps - 1) / 2 input samples late.

    Taps: a low-pass filter at the input rate. Leave it empty for one that is flat to 0.4 of the channel spacing and down by the attenuation from 0.6.

    Oversampling Ratio: Channels divided by a whole number, such as 1, 2 or 4/3.

    Channel Map or Channel Frequencies: list the channels that you want, and there are only that many outputs. A frequency picks the nearest channel, and follows it when the radio retunes. The entries can change while running, but not their count.

    rx_rate and rx_freq tags win over the rate and the centre frequency. Those tags and rx_time come out true for each channel. Tag Delay moves all tags later, in units of Channels input samples.

    cmd takes a dictionary with any of taps, channel_map, channel_freqs_hz, samp_rate and center_freq.

file_format: 1
