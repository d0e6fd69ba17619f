label: Source Tracker

parameters:
-   use: site
-   use: height_m
-   use: input_antennas
-   use: position
-   use: body
-   use: start_time
-   use: dut1_s
-   id: duration_s
    label: Timetable Length (s)
    category: Advanced
    dtype: real
    default: '86400'
    hide: part
    asserts: [1 <= duration_s <= 31 * 86400]

callbacks:
- ${ 'set_source(%s, %s)' % (ra_deg, dec_deg) if body == 'none' else '' }
commands: [ra_deg, dec_deg, body (sun)]

outputs: [id: delays, id: angle]

documentation: |-
    Follows a source across the sky, so that its fringes stop. Connect delays to the cmd port of the GPU FX Correlator, and angle to that of the GPU Feed Rotation. Each gets a timetable before its first sample and reads it by stream time, so a file may play at any speed.

    $site

    $source The position can change while running.

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds. Leave it empty for a live radio; a recording with no UTC in its tags needs it, or all is flagged.

    $dut1

    Timetable Length: at least that of a recording. A live run gets new timetables by itself.

    $cmd

    It needs the Python package erfa.
