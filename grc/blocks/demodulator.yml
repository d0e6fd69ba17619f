label: GPU Demodulator

positional: 3
parameters:
-   id: mode
    label: Mode
    dtype: string
    default: nfm
    options: [nfm, wfm, am, usb, lsb, cw, fm]
    option_labels: [Narrow FM, Broadcast FM, AM, USB, LSB, CW, FM discriminator]
    live: true
    asserts: ["mode in ('fm', 'nfm', 'wfm', 'am', 'usb', 'lsb', 'cw')"]
-   use: samp_rate
-   id: audio_rate_hz
    label: Audio Rate (Hz)
    dtype: real
    default: '0'
    value: (${audio_rate_hz}) or None
    asserts:
    - "audio_rate_hz == 0 or samp_rate / 200 <= audio_rate_hz <= samp_rate * 128  # Audio Rate: from 1/200 of the input's to 128 times it"
-   id: deviation_hz
    label: Deviation (Hz)
    dtype: real
    default: '0'
    hide: until_set
    value: (${deviation_hz}) or None
    asserts: [deviation_hz >= 0]
-   id: deemphasis_s
    label: De-emphasis (s, or None)
    dtype: raw
    default: None
    hide: ${ 'part' if deemphasis_s is None else 'none' }
    value: ${deemphasis_s}
    asserts: [deemphasis_s is None or 0 <= deemphasis_s <= 0.002]
-   id: squelch_db
    label: Squelch (dB)
    dtype: real_vector
    default: '[]'
    hide: until_set
    live: true
    asserts:
    - "len(squelch_db) in (0, 1, vlen)  # Squelch: give one level, or one for each stream"
-   id: squelch_hysteresis_db
    label: Hysteresis (dB)
    dtype: real
    default: '3'
    hide: part
    asserts: [0 <= squelch_hysteresis_db <= 60]
-   id: squelch_hang_s
    label: Hang Time (s)
    dtype: real
    default: '0.25'
    hide: part
    asserts: [0 <= squelch_hang_s <= 3600]
-   id: audio_bandwidth_hz
    label: Audio Band (Hz)
    dtype: real
    default: '0'
    hide: until_set
    value: (${audio_bandwidth_hz}) or None
    asserts: [audio_bandwidth_hz >= 0]
-   id: agc
    label: AGC
    dtype: bool
    default: 'True'
    hide: part
-   id: stereo
    label: Stereo
    dtype: bool
    hide: until_set
-   use: vlen
-   use: device
-   use: input_type
    types: [cf32, ci16, ci8, cu8, cf64, cf16, cbf16]
-   use: center_freq
-   use: buffer_bytes
-   {use: output_type, types: [auto, f32, f64, f16, bf16, i16, i8]}

inputs:
-   vlen: ${ vlen }
outputs:
-   dtype: real
    vlen: ${ vlen }
    multiplicity: ${ 2 if stereo else 1 }

documentation: |-
    Turns a channel that is centred on 0 Hz into audio, on the GPU if there is one. Put a tuner or a channelizer before it. Full modulation gives 0.9. The audio keeps the input's timing, and comes within 30 ms.

    Mode: the FM discriminator is for data decoders. It gives 1 at the deviation, and has no de-emphasis and no high-pass. CW turns a carrier at 0 Hz into a tone of 700 Hz.

    Audio Rate: any rate. 0 is the Input Rate.

    Deviation: what full modulation is in FM. 0 is 75 kHz for broadcast FM, and else 5 kHz. De-emphasis: None is 75e-6. Broadcasts outside the Americas and Korea need 50e-6, and 0 turns it off.

    Squelch: the power, in dB of full scale, under which the audio is zeros. Give one level, one for each stream, or none. It closes Hang Time after the power has fallen Hysteresis under that. The tags squelch_sob and squelch_eob mark each transmission, and their value is the stream's number.

    Audio Band: where the flat band ends. 0 is 3 kHz for narrow FM and sidebands, 5 kHz for AM and 15 kHz for broadcast FM. For CW it is the width, and 0 is 500 Hz.

    AGC: brings AM, sidebands and CW to full scale. Stereo: gives broadcast FM a left and a right output, which are alike for a mono station.

    Vector Length: each element is demodulated as a stream of its own. Set it to the channel count behind a block with one vector as its output. Input Rate is then that of one channel.

    $tuning If the rate changes, Audio Rate changes with it, and rx_rate says so.

    $device

    $input

    $clipping

    $cmd
