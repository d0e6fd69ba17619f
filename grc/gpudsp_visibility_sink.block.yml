id: gpudsp_visibility_sink
label: Visibility Sink
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: path
    label: File (.uvh5 or .csv)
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
-   id: source
    label: Sky
    dtype: enum
    default: unknown
    options: [unknown, drift, position, sun]
    option_labels: [Site unknown, Nothing tracked, Tracking an ICRS position, Tracking the Sun]
-   id: latitude_deg
    label: Latitude (deg north)
    dtype: real
    default: '50'
    hide: ${ 'all' if source == 'unknown' else 'none' }
-   id: longitude_deg
    label: Longitude (deg east)
    dtype: real
    default: '7'
    hide: ${ 'all' if source == 'unknown' else 'none' }
-   id: height_m
    label: Height (m)
    dtype: real
    default: '0'
    hide: ${ 'all' if source == 'unknown' else 'part' }
-   id: antennas_enu_m
    label: Antennas (m east, north, up)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
    hide: ${ 'all' if source == 'unknown' else 'none' }
-   id: input_antennas
    label: Antenna of Each Input
    dtype: int_vector
    default: '[]'
    hide: ${ 'none' if input_antennas else 'part' }
-   id: input_feeds
    label: Feed of Each Input
    dtype: string
    default: ''
    hide: ${ 'none' if input_feeds else 'part' }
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

asserts:
- ${ path.lower().endswith('.uvh5') or path.lower().endswith('.csv') and ninputs == 2 }
- ${ 1 <= ninputs <= 64 and bins >= 1 }
- ${ -90 <= latitude_deg <= 90 and -180 <= longitude_deg <= 360 }
- ${ -500 <= height_m <= 10000 }
- ${ len(antennas_enu_m) >= 1 and set(map(len, antennas_enu_m)) == set([3]) }
- ${ len(input_antennas) in (0, ninputs) and len(input_feeds) in (0, ninputs) }
- ${ source == 'unknown' or len(input_antennas) > 0 or len(antennas_enu_m) == ninputs }
- ${ source == 'unknown' or set(input_antennas) <= set(range(len(antennas_enu_m))) }
- ${ set(input_feeds.lower()) <= set('xy') or set(input_feeds.lower()) <= set('rl') }
- ${ 0 <= ra_deg <= 360 and -90 <= dec_deg <= 90 }
- ${ dut1_s is None or -1 <= dut1_s <= 1 }

templates:
    imports: |-
        import numpy
        from gnuradio import gpudsp
    make: |-
        gpudsp.visibility_sink(
            ${path},
            ${ninputs},
            ${bins},
        % if source != 'unknown':
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            height_m=${height_m},
        % endif
            input_antennas=numpy.ravel((${input_antennas})).tolist() or None,
            input_feeds=${input_feeds} or None,
        % if source == 'sun':
            body="sun",
        % elif source == 'position':
            ra_deg=${ra_deg},
            dec_deg=${dec_deg},
        % endif
            start_time=${start_time} or None,
            dut1_s=${dut1_s},
            telescope_name=${telescope_name})
    callbacks:
    - ${ 'set_source(%s, %s)' % (ra_deg, dec_deg) if source == 'position' else '' }

documentation: |-
    Records a correlator's output. A name that ends in .uvh5 gives UVH5, which pyuvdata reads. One in .csv gives the format of effex, for two inputs.

    Bins: the correlator's channels, half of them and one for real input, or 1 for a continuum. Frequencies, times and flags come from its tags, so give it the sample rate.

    Sky: describe the site, the antennas, the source and the start time as to the Source Tracker. Antennas are metres east, north and up from the site. Right Ascension is in degrees.

    Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations. Feed of Each Input: a letter for each, such as xyxy or rlrl; empty makes an antenna's first x and its second y.

    No file is replaced. A second run, a retune or a new source takes the next free name: NAME-1, NAME-2 and so on. If the program is killed, the file has every finished integration. For that, it takes twice its space while it is being written.

    cmd takes a dictionary with any of ra_deg, dec_deg and body (sun).

    UVH5 needs the Python packages h5py and erfa.

file_format: 1
