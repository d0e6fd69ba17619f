id: gpudsp_sky_source
label: Simulated Sky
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
    label: Antennas (m east, north, up)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
-   id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Frequency (Hz)
    dtype: real
    default: 1420.4e6
-   id: height_m
    label: Height (m)
    dtype: real
    default: '0'
    hide: part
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
-   id: source_power
    label: Source Power
    dtype: real
    default: '1'
-   id: noise_power
    label: Noise Power
    dtype: real
    default: '1'
-   id: seed
    label: Seed
    category: Advanced
    dtype: int
    default: '0'
    hide: part

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ len(input_antennas) or len(antennas_enu_m) }

asserts:
- ${ -90 <= latitude_deg <= 90 and -180 <= longitude_deg <= 360 }
- ${ -500 <= height_m <= 10000 }
- ${ len(antennas_enu_m) >= 1 and set(map(len, antennas_enu_m)) == set([3]) }
- ${ set(input_antennas) <= set(range(len(antennas_enu_m))) }
- ${ 0 <= ra_deg <= 360 and -90 <= dec_deg <= 90 }
- ${ dut1_s is None or -1 <= dut1_s <= 1 }
- ${ samp_rate >= 1 and center_freq >= 0 }
- ${ source_power >= 0 and noise_power >= 0 and seed >= 0 }

templates:
    imports: |-
        import numpy
        from gnuradio import gpudsp
    make: |-
        gpudsp.sky_source(
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            samp_rate=${samp_rate},
            center_freq=${center_freq},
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
            source_power=${source_power},
            noise_power=${noise_power},
            seed=${seed})

documentation: |-
    Stands in for the radios of an interferometer. Each output is what one antenna would receive from a point source as the Earth turns: noise that all share, with that antenna's delay and carrier phase, plus noise of its own. It runs on the CPU as fast as it is read, so follow each output with a Throttle to watch it.

    Describe the site, the antennas, the source and the start time as to the Source Tracker. Antennas are metres east, north and up from the site. Right Ascension is in degrees. There is no horizon and no beam: the source is always seen.

    Powers are the mean of |x|^2. The coherence of two outputs is Source Power / (Source Power + Noise Power).

    It sends no tags, so give the correlator the same rate and centre frequency.

    It needs the Python package erfa.

file_format: 1
