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
    hide: ${ 'none' if len(taps) else 'part' }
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
    hide: ${ 'none' if len(channel_map) else 'all' if len(channel_freqs_hz) else 'part' }
-   id: channel_freqs_hz
    label: Channel Freqs (Hz)
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(channel_freqs_hz) else 'all' if len(channel_map) else 'part' }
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
-   id: sample_delay
    label: Tag Delay (x Channels samples)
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
    # Without a limit, a slip of the keyboard would freeze the canvas.
    multiplicity: ${ 1 if vector_output else min(len(channel_map) or len(channel_freqs_hz) or numchans, 1024) }

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ 1 <= numchans <= 2**20  # Channels }"
- "${ 1 <= oversample_rate <= numchans and abs(numchans / oversample_rate - round(numchans / oversample_rate)) <= 1e-5  # Oversampling Ratio: use Channels divided by a whole number }"
- "${ len(taps) > 0 or 0 < atten <= 140  # Attenuation }"
- "${ all(0 <= channel < numchans for channel in channel_map)  # Channel Map: use 0 to Channels - 1 }"
- "${ len(channel_map) == 0 or len(channel_freqs_hz) == 0  # Give Channel Map or Channel Freqs, not both }"
- "${ all(abs(freq - center_freq) <= samp_rate / 2 for freq in channel_freqs_hz)  # Channel Freqs: stay within half of Input Rate of Center Freq }"
- "${ vector_output or (len(channel_map) or len(channel_freqs_hz) or numchans) <= 1024  # Output: for so many channels, choose One vector }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"
- "${ sample_delay >= 0  # Tag Delay }"

templates:
    imports: from gnuradio import gpudsp
    # A list may be typed bare or left empty, so each stands in parentheses.
    make: |-
        gpudsp.channelizer(
            ${numchans},
            (${taps}),
            ${oversample_rate},
        % if not len(taps()):
            ${atten},
        % endif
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

    Taps: a low-pass filter at the input rate. Leave it empty for one of unit gain that is flat to 0.4 of the channel spacing, and down by Attenuation (up to 140 dB) from 0.6.

    Oversampling Ratio: Channels divided by a whole number, such as 1, 2 or 4/3.

    Channel Map or Channel Freqs: list the channels that you want, by number or in Hz, and there are only that many outputs. A frequency picks the nearest channel, and follows it when the radio retunes. The entries can change while running, but not their count.

    Output: a port for each channel, up to 1024, or one vector of them all. A vector suits many channels, and the GPU Resampler, Welch Spectrum and X Engine take it as it is.

    Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags. Those tags and rx_time come out true for each channel. Tag Delay moves all tags later, in steps of Channels input samples.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of taps, channel_map, channel_freqs_hz, samp_rate and center_freq.

file_format: 1
