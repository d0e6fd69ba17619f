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
-   id: antennas_enu_m
    label: Antennas (m, ENU)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
-   id: height_m
    label: Height (m)
    dtype: real
    default: '0'
    hide: part
-   id: input_antennas
    label: Antenna of Each Input
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if len(input_antennas) else 'part' }
-   id: ra_deg
    label: RA (deg)
    dtype: real
    default: '299.868'
    hide: ${ 'none' if body == 'none' else 'all' }
-   id: dec_deg
    label: Dec (deg)
    dtype: real
    default: '40.734'
    hide: ${ 'none' if body == 'none' else 'all' }
-   id: body
    label: Source
    dtype: enum
    default: none
    options: [none, sun]
    option_labels: [At that position, The Sun]
    hide: ${ 'part' if body == 'none' else 'none' }
-   id: start_time
    label: Start Time (UTC)
    dtype: string
    default: ''
    hide: ${ 'none' if start_time else 'part' }
-   id: dut1_s
    label: UT1 - UTC (s, or None)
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

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ -90 <= latitude_deg <= 90  # Latitude }"
- "${ -180 <= longitude_deg <= 360  # Longitude }"
- "${ len(antennas_enu_m) >= 1 and all(len(place) == 3 for place in antennas_enu_m)  # Antennas: give (east, north, up) for each }"
- "${ -500 <= height_m <= 10000  # Height }"
- "${ all(0 <= antenna < len(antennas_enu_m) for antenna in input_antennas)  # Antenna of Each Input: number the antennas from 0 }"
- "${ body != 'none' or 0 <= ra_deg <= 360  # RA }"
- "${ body != 'none' or -90 <= dec_deg <= 90  # Dec }"
- "${ not start_time or start_time.strip()[:4].isdigit()  # Start Time: use such as 2024-03-01T12:00:00, or Unix seconds }"
- "${ dut1_s is None or -1 <= dut1_s <= 1  # UT1 - UTC }"
- "${ 1 <= duration_s <= 31 * 86400  # Timetable Length }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.tracker(
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            height_m=${height_m},
            input_antennas=list((${input_antennas})) or None,
        % if body == 'sun':
            body="sun",
        % else:
            ra_deg=${ra_deg},
            dec_deg=${dec_deg},
        % endif
            start_time=(${start_time}) or None,
            dut1_s=${dut1_s},
            duration_s=${duration_s})
    callbacks:
    - ${ 'set_source(%s, %s)' % (ra_deg, dec_deg) if body == 'none' else '' }

documentation: |-
    Follows a source across the sky, so that its fringes stop. Connect delays to the cmd port of the GPU FX Correlator, and angle to that of the GPU Feed Rotation. Each gets a timetable before its first sample and reads it by stream time, so a file may play at any speed.

    Latitude, Longitude and Height give the site, on WGS 84. Antennas: metres east, north and up from there, for each.

    Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations.

    Source: the Sun, or the position in RA and Dec. Both are ICRS (J2000) and in degrees, not hours. The position can change while running.

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds. Leave it empty for a live radio; a recording with no UTC in its tags needs it, or all is flagged.

    UT1 - UTC: from IERS Bulletin A. With None, the sky may be turned by up to 14 arcseconds.

    Timetable Length: at least that of a recording. A live run gets new timetables by itself.

    cmd takes a dictionary with any of ra_deg, dec_deg and body (sun).

    It needs the Python package erfa.

file_format: 1
