id: gpudsp_feed_rotation
label: GPU Feed Rotation
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: feed_type
    label: Feed
    dtype: enum
    default: linear
    options: [linear, circular]
    option_labels: ['Linear (X, Y)', 'Circular (R, L)']
-   id: angle_rad
    label: Angle (rad)
    dtype: real
    default: '0'
-   id: inverse
    label: Direction
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [Apply, Undo]
-   id: receptor_angle_rad
    label: Receptor Angle (rad)
    dtype: real
    default: '0'
    hide: ${ 'none' if receptor_angle_rad else 'part' }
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
    hide: all  # a rotation is the same at every frequency
-   id: buffer_bytes
    label: Buffer (bytes, 0 = auto)
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: stream
    dtype: ${ input_type.port }
    multiplicity: 2
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: complex
    multiplicity: 2

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.feed_rotation(
            "${feed_type}",
            ${angle_rad},
            inverse=${inverse},
            receptor_angle_rad=${receptor_angle_rad},
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_angle_rad(${angle_rad})
    - set_inverse(${inverse})
    - set_receptor_angle_rad(${receptor_angle_rad})

documentation: |-
    Rotates the two polarisations of one antenna, on the GPU if there is one. Port 0 is X or R, and port 1 is Y or L. They come out as complex floats, with no delay.

    The angle a is Angle plus Receptor Angle, which is how the feed is mounted. Both are in radians. A linear Feed gives X cos a + Y sin a and Y cos a - X sin a. A circular one gives R exp(-j a) and L exp(j a). With Direction set to Undo, it turns by -a.

    On an altitude-azimuth mount the sky turns against the feed. To hold it still, choose Undo and connect the angle port of a Source Tracker to cmd. Its parallactic angle is added to a, by the stream's time, so Input Rate must be right. It wins over the first rx_rate tag.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of angle_rad, receptor_angle_rad, inverse and samp_rate.

file_format: 1
