id: gpudsp_tracker
label: Source Tracker
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: latitude_deg
    label: Latitude (deg north)
    dtype: real
    default: '50'
-   id: longitude_deg
    label: Longitude (deg east)
    dtype: real
    default: '7'
-   id: height_m
    label: Height (m)
    dtype: real
    default: '0'
    hide: part
-   id: antennas_enu_m
    label: Antennas (m east, north, up)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
-   id: input_antennas
    label: Antenna of Each Input
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if input_antennas else 'part' }
-   id: source
    label: Source
    dtype: enum
    default: position
    options: [position, sun]
    option_labels: [ICRS position, Sun]
-   id: ra_deg
    label: Right Ascension (deg)
    dtype: real
    default: '299.868'
    hide: ${ 'none' if source == 'position' else 'all' }
-   id: dec_deg
    label: Declination (deg)
    dtype: real
    default: '40.734'
    hide: ${ 'none' if source == 'position' else 'all' }
-   id: start_time
    label: Start Time (UTC, empty for now)
    dtype: string
    default: ''
    hide: ${ 'none' if start_time else 'part' }
-   id: dut1_s
    label: UT1 - UTC (s)
    dtype: raw
    default: None
    category: Advanced
    hide: part
-   id: duration_s
    label: Timetable Length (s)
    dtype: real
    default: '86400'
    category: Advanced
    hide: part

inputs:
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: message
    id: delays
    optional: true
-   domain: message
    id: angle
    optional: true

asserts:
- ${ -90 <= latitude_deg <= 90 and -180 <= longitude_deg <= 360 }
- ${ -500 <= height_m <= 10000 }
- ${ len(antennas_enu_m) >= 1 and set(map(len, antennas_enu_m)) == set([3]) }
- ${ set(input_antennas) <= set(range(len(antennas_enu_m))) }
- ${ 0 <= ra_deg <= 360 and -90 <= dec_deg <= 90 }
- ${ dut1_s is None or -1 <= dut1_s <= 1 }
- ${ 1 <= duration_s <= 31 * 86400 }

templates:
    imports: |-
        import numpy
        from gnuradio import gpudsp
    make: |-
        gpudsp.tracker(
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            height_m=${height_m},
            input_antennas=numpy.ravel((${input_antennas})).tolist() or None,
        % if source == 'sun':
            body="sun",
        % else:
            ra_deg=${ra_deg},
            dec_deg=${dec_deg},
        % endif
            start_time=${start_time} or None,
            dut1_s=${dut1_s},
            duration_s=${duration_s})
    callbacks:
    - ${ 'set_source(body="sun")' if source == 'sun' else 'set_source(%s, %s)' % (ra_deg, dec_deg) }

documentation: |-
    Follows a source across the sky, so that its fringes stop. Connect delays to the cmd port of the correlator, and angle to that of the feed rotation. Each gets a timetable before its first sample and reads it by stream time, so a file may play at any speed.

    Antennas: metres east, north and up from the site, for each. Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations.

    Right Ascension is in degrees, not hours, and ICRS (J2000).

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds. Leave it empty for a live radio; a recording needs it.

    Timetable Length: at least that of a recording. A live run gets new timetables by itself.

    cmd takes a dictionary with any of ra_deg, dec_deg and body (sun).

    It needs the Python package erfa.

file_format: 1
