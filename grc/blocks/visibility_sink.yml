label: Visibility Sink

positional: 3
parameters:
-   id: path
    label: File
    dtype: file_save
    default: visibilities.uvh5
    asserts:
    - "path.lower().endswith(('.uvh5', '.csv'))  # File: end it in .uvh5 or .csv"
    - "ninputs == 2 or not path.lower().endswith('.csv')  # File: a .csv holds two inputs, so use .uvh5"
-   {use: ninputs, label: Correlator Inputs, asserts: [1 <= ninputs <= 64]}
-   id: bins
    label: Bins
    dtype: int
    default: '1024'
    asserts: [1 <= bins <= 2**24]
-   id: observation
    label: Observation
    dtype: enum
    default: unknown
    options: [unknown, drift, tracked]
    option_labels: [Site unknown, Drift scan, Tracking a source]
    value: false
-   {use: site, unused_if: observation == 'unknown'}
-   {use: height_m, unused_if: observation == 'unknown'}
-   use: input_antennas
    asserts:
    - "observation == 'unknown' or all(0 <= antenna < len(antennas_enu_m) for antenna in input_antennas)  # Antenna of Each Input: number the antennas from 0"
    - "len(input_antennas) in (0, ninputs) and all(list(input_antennas).count(antenna) <= 2 for antenna in input_antennas)  # Antenna of Each Input: give one for each input, and none more than twice"
-   id: input_feeds
    label: Feed of Each Input
    dtype: string
    default: ''
    hide: until_set
    value: (${input_feeds}) or None
    asserts:
    - "len(input_feeds) in (0, ninputs) and any(set(input_feeds.lower()) <= set(pair) for pair in ('xy', 'rl'))  # Feed of Each Input: give a letter for each, all x and y or all r and l"
-   {use: position, unused_if: observation != 'tracked' or body != 'none'}
-   {use: body, unused_if: observation != 'tracked'}
-   use: start_time
-   {use: dut1_s, unused_if: observation == 'unknown'}
-   id: telescope_name
    label: Telescope Name
    dtype: string
    default: unnamed
    hide: part
    asserts: [telescope_name != '']
-   {use: input_type, types: [cf32, cf64]}

asserts:
- "observation == 'unknown' or len(set(map(tuple, antennas_enu_m))) == len(antennas_enu_m)  # Antennas: list each place once"
- "observation == 'unknown' or len(input_antennas) > 0 or len(antennas_enu_m) == ninputs  # Antennas: give one for each input, or fill in Antenna of Each Input"

callbacks:
- ${ 'set_source(%s, %s)' % (ra_deg, dec_deg) if observation == 'tracked' and body == 'none' else '' }
commands: [ra_deg, dec_deg, body (sun)]

inputs:
-   vlen: ${ ninputs * (ninputs + 1) // 2 * bins }

documentation: |-
    Records the output of a GPU FX Correlator or X Engine. A File whose name ends in .uvh5 is UVH5, which pyuvdata reads. One in .csv has the format of effex, for two inputs, and leaves out the site, the source and the times; a flagged integration is a line of NaN there.

    Correlator Inputs: as on the correlator. Bins: its channels, half of them and one for real input, or 1 for a continuum. Frequencies, times and flags come from its tags, so give it the sample rate.

    Observation: with the site unknown, the file gets placeholders. The file names the source that a Source Tracker steers the correlator to. Choose Tracking a source if you steer it yourself, by its delays and rates.

    $site Feed of Each Input: a letter for each, such as xyxy or rlrl; empty makes an antenna's first x and its second y.

    $source

    Start Time: the UTC of the first sample, as 2024-03-01T12:00:00 or Unix seconds, or empty for now. A radio's own UTC in rx_time wins over it.

    UT1 - UTC: from IERS Bulletin A. With it, the file has sidereal times. Telescope Name goes into its header.

    Input Type: that of the correlator's output. Both files keep the precision of doubles.

    No file is replaced. A second run, a retune or a new source takes the next free name: NAME-1, NAME-2 and so on. If the program is killed, the file has every finished integration. For that, it takes twice its space while it is being written.

    $cmd

    UVH5 needs the Python packages h5py and erfa.
