id: gpudsp_visibility_sink
label: Visibility Sink
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
    default: visibilities.uvh5
-   id: ninputs
    label: Correlator Inputs
    dtype: int
    default: '2'
-   id: bins
    label: Bins
    dtype: int
    default: '1024'
-   id: observation
    label: Observation
    dtype: enum
    default: unknown
    options: [unknown, drift, tracked]
    option_labels: [Site unknown, Drift scan, Tracking a source]
-   id: latitude_deg
    label: Latitude (deg north)
    dtype: real
    default: '50'
    hide: ${ 'all' if observation == 'unknown' else 'none' }
-   id: longitude_deg
    label: Longitude (deg east)
    dtype: real
    default: '7'
    hide: ${ 'all' if observation == 'unknown' else 'none' }
-   id: antennas_enu_m
    label: Antennas (m, ENU)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
    hide: ${ 'all' if observation == 'unknown' else 'none' }
-   id: height_m
    label: Height (m)
    dtype: real
    default: '0'
    hide: ${ 'all' if observation == 'unknown' else 'part' }
-   id: input_antennas
    label: Antenna of Each Input
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if len(input_antennas) else 'part' }
-   id: input_feeds
    label: Feed of Each Input
    dtype: string
    default: ''
    hide: ${ 'none' if input_feeds else 'part' }
-   id: ra_deg
    label: RA (deg)
    dtype: real
    default: '299.868'
    hide: ${ 'none' if observation == 'tracked' and body == 'none' else 'all' }
-   id: dec_deg
    label: Dec (deg)
    dtype: real
    default: '40.734'
    hide: ${ 'none' if observation == 'tracked' and body == 'none' else 'all' }
-   id: body
    label: Source
    dtype: enum
    default: none
    options: [none, sun]
    option_labels: [At that position, The Sun]
    hide: ${ 'all' if observation != 'tracked' else 'part' if body == 'none' else 'none' }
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
    hide: ${ 'all' if observation == 'unknown' else 'part' }
-   id: telescope_name
    label: Telescope Name
    dtype: string
    default: unnamed
    hide: part

inputs:
-   domain: stream
    dtype: complex
    vlen: ${ ninputs * (ninputs + 1) // 2 * bins }
-   domain: message
    id: cmd
    optional: true

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ path.lower().endswith(('.uvh5', '.csv'))  # File: end it in .uvh5 or .csv }"
- "${ ninputs == 2 or not path.lower().endswith('.csv')  # File: a .csv holds two inputs, so use .uvh5 }"
- "${ 1 <= ninputs <= 64  # Correlator Inputs }"
- "${ 1 <= bins <= 2**24  # Bins }"
- "${ observation == 'unknown' or -90 <= latitude_deg <= 90  # Latitude }"
- "${ observation == 'unknown' or -180 <= longitude_deg <= 360  # Longitude }"
- "${ observation == 'unknown' or len(antennas_enu_m) >= 1 and all(len(place) == 3 for place in antennas_enu_m)  # Antennas: give (east, north, up) for each }"
- "${ observation == 'unknown' or -500 <= height_m <= 10000  # Height }"
- "${ observation == 'unknown' or all(0 <= antenna < len(antennas_enu_m) for antenna in input_antennas)  # Antenna of Each Input: number the antennas from 0 }"
- "${ observation != 'tracked' or body != 'none' or 0 <= ra_deg <= 360  # RA }"
- "${ observation != 'tracked' or body != 'none' or -90 <= dec_deg <= 90  # Dec }"
- "${ not start_time or start_time.strip()[:4].isdigit()  # Start Time: use such as 2024-03-01T12:00:00, or Unix seconds }"
- "${ observation == 'unknown' or dut1_s is None or -1 <= dut1_s <= 1  # UT1 - UTC }"
- "${ observation == 'unknown' or len(set(map(tuple, antennas_enu_m))) == len(antennas_enu_m)  # Antennas: list each place once }"
- "${ observation == 'unknown' or len(input_antennas) > 0 or len(antennas_enu_m) == ninputs  # Antennas: give one for each input, or fill in Antenna of Each Input }"
- "${ len(input_antennas) in (0, ninputs) and all(list(input_antennas).count(antenna) <= 2 for antenna in input_antennas)  # Antenna of Each Input: give one for each input, and none more than twice }"
- "${ len(input_feeds) in (0, ninputs) and any(set(input_feeds.lower()) <= set(pair) for pair in ('xy', 'rl'))  # Feed of Each Input: give a letter for each, all x and y or all r and l }"
- "${ telescope_name != ''  # Telescope Name }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.visibility_sink(
            ${path},
            ${ninputs},
            ${bins},
        % if observation != 'unknown':
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            height_m=${height_m},
            dut1_s=${dut1_s},
        % endif
            input_antennas=list((${input_antennas})) or None,
            input_feeds=(${input_feeds}) or None,
        % if observation == 'tracked' and body == 'sun':
            body="sun",
        % elif observation == 'tracked':
            ra_deg=${ra_deg},
            dec_deg=${dec_deg},
        % endif
            start_time=(${start_time}) or None,
            telescope_name=${telescope_name})
    callbacks:
    - ${ 'set_source(%s, %s)' % (ra_deg, dec_deg) if observation == 'tracked' and body == 'none' else '' }

documentation: |-
    Records the output of a GPU FX Correlator or X Engine. A File whose name ends in .uvh5 is UVH5, which pyuvdata reads. One in .csv has the format of effex, for two inputs, and leaves out the site, the source and the times; a flagged integration is a line of NaN there.

    Correlator Inputs: as on the correlator. Bins: its channels, half of them and one for real input, or 1 for a continuum. Frequencies, times and flags come from its tags, so give it the sample rate.

    Observation: with the site unknown, the file gets placeholders. The file names the source that a Source Tracker steers the correlator to. Choose Tracking a source if you steer it yourself, by its delays and rates.

    Latitude, Longitude and Height give the site, on WGS 84. Antennas: metres east, north and up from there, for each.

    Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations. Feed of Each Input: a letter for each, such as xyxy or rlrl; empty makes an antenna's first x and its second y.

    Source: the Sun, or the position in RA and Dec. Both are ICRS (J2000) and in degrees, not hours.

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds, or empty for now. A radio's own UTC in rx_time wins over it.

    UT1 - UTC: from IERS Bulletin A. With it, the file has sidereal times. Telescope Name goes into its header.

    No file is replaced. A second run, a retune or a new source takes the next free name: NAME-1, NAME-2 and so on. If the program is killed, the file has every finished integration. For that, it takes twice its space while it is being written.

    cmd takes a dictionary with any of ra_deg, dec_deg and body (sun).

    UVH5 needs the Python packages h5py and erfa.

file_format: 1
