label: Simulated Sky

parameters:
-   use: site
-   id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
    asserts: [samp_rate >= 1]
-   id: center_freq
    label: Center Freq (Hz)
    dtype: real
    default: 1420.4e6
    asserts: [center_freq >= 0]
-   use: height_m
-   use: input_antennas
-   use: position
-   use: body
-   use: start_time
-   use: dut1_s
-   id: source_power
    label: Source Power
    dtype: real
    default: '1'
    asserts: [source_power >= 0]
-   id: noise_power
    label: Noise Power
    dtype: real
    default: '1'
    asserts: [noise_power >= 0]
-   id: seed
    label: Seed
    category: Advanced
    dtype: int
    default: '0'
    hide: part
    asserts: [0 <= seed <= 2**53]

outputs:
-   multiplicity: ${ len(input_antennas) or len(antennas_enu_m) }

documentation: |-
    Stands in for the radios of an interferometer. Each output is what one antenna would receive from a point source as the Earth turns: noise that all share, with that antenna's delay and carrier phase, plus noise of its own. It runs on the CPU as fast as it is read, so follow each output with a Throttle to watch it.

    $site

    $source There is no horizon and no beam: the source is always seen.

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds, or empty for now. The first sample carries it in an rx_time tag.

    $dut1

    Powers are the mean of |x|^2. The coherence of two outputs is Source Power / (Source Power + Noise Power). One Seed gives the same noise on every run.

    It sends no tags, so give the correlator the same Sample Rate and Center Freq.

    It needs the Python package erfa.
