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
    label: Antennas (m, ENU)
    dtype: raw
    default: '[(0, 0, 0), (10, 0, 0)]'
-   id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Freq (Hz)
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
- "${ samp_rate >= 1  # Sample Rate }"
- "${ center_freq >= 0  # Center Freq }"
- "${ source_power >= 0  # Source Power }"
- "${ noise_power >= 0  # Noise Power }"
- "${ 0 <= seed <= 2**53  # Seed }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.sky_source(
            latitude_deg=${latitude_deg},
            longitude_deg=${longitude_deg},
            antennas_enu_m=(${antennas_enu_m}),
            samp_rate=${samp_rate},
            center_freq=${center_freq},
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
            source_power=${source_power},
            noise_power=${noise_power},
            seed=${seed})

documentation: |-
    Stands in for the radios of an interferometer. Each output is what one antenna would receive from a point source as the Earth turns: noise that all share, with that antenna's delay and carrier phase, plus noise of its own. It runs on the CPU as fast as it is read, so follow each output with a Throttle to watch it.

    Latitude, Longitude and Height give the site, on WGS 84. Antennas: metres east, north and up from there, for each.

    Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations.

    Source: the Sun, or the position in RA and Dec. Both are ICRS (J2000) and in degrees, not hours. There is no horizon and no beam: the source is always seen.

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds, or empty for now. The first sample carries it in an rx_time tag.

    UT1 - UTC: from IERS Bulletin A. With None, the sky may be turned by up to 14 arcseconds.

    Powers are the mean of |x|^2. The coherence of two outputs is Source Power / (Source Power + Noise Power). One Seed gives the same noise on every run.

    It sends no tags, so give the correlator the same Sample Rate and Center Freq.

    It needs the Python package erfa.

file_format: 1
