label: GPU Feed Rotation

positional: 2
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
    live: true
-   id: inverse
    label: Direction
    dtype: bool
    option_labels: [Apply, Undo]
    live: true
-   id: receptor_angle_rad
    label: Receptor Angle (rad)
    dtype: real
    default: '0'
    hide: until_set
    live: true
-   use: stream_options
-   {id: center_freq, hide: all, live: false}  # a rotation is the same at every frequency

inputs: [multiplicity: 2]
outputs: [multiplicity: 2]

documentation: |-
    Rotates the two polarisations of one antenna, on the GPU if there is one. Port 0 is X or R, and port 1 is Y or L. They come out as complex samples, with no delay.

    The angle a is Angle plus Receptor Angle, which is how the feed is mounted. Both are in radians. A linear Feed gives X cos a + Y sin a and Y cos a - X sin a. A circular one gives R exp(-j a) and L exp(j a). With Direction set to Undo, it turns by -a.

    On an altitude-azimuth mount the sky turns against the feed. To hold it still, choose Undo and connect the angle port of a Source Tracker to cmd. Its parallactic angle is added to a, by the stream's time, so Input Rate must be right. It wins over the first rx_rate tag.

    $device

    $input

    $clipping

    $cmd
