# What several blocks have in common. join.py says how a block takes it in.

# The label of each, and its port. GRC has no port for halves, so they go as whole words.
# That keeps complex ones from being taken for pairs of integers.
sample_types:
    auto: [Automatic, complex]
    cf32: [Complex, complex]
    f32: [Float, float]
    ci16: [Complex int16, sc16]
    ci8: [Complex int8, sc8]
    cu8: [Complex uint8 (RTL-SDR), sc8]
    i16: [Short, short]
    i8: [Signed byte, byte]
    cf64: [Complex double, fc64]
    f64: [Double, f64]
    cf16: [Complex half, int]
    f16: [Half, short]
    cbf16: [Complex bfloat16, int]
    bf16: [Bfloat16, short]

parameters:
    # The last arguments of every block that takes a stream
    stream_options:
    -   use: device
    -   use: input_type
    -   use: samp_rate
    -   use: center_freq
    -   use: buffer_bytes
    -   use: output_type
    device:
        label: Device
        dtype: string
        default: auto
        options: [auto, cpu, cuda]
        hide: part
        asserts:
        - "device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N"
    input_type:
        label: Input Type
        dtype: enum
        default: cf32
        types: [cf32, f32, ci16, ci8, cu8, i16, i8, cf64, f64, cf16, f16, cbf16, bf16]
        hide: part
    output_type:
        label: Output Type
        dtype: enum
        default: auto
        types: [auto, cf32, cf64, cf16, cbf16, ci16, ci8, cu8]
        hide: ${ 'part' if output_type == 'auto' else 'none' }
    either_output_type:  # the block asserts which kind its results are
        id: output_type
        types: [auto, cf32, f32, cf64, f64, cf16, f16, cbf16, bf16, ci16, ci8, cu8, i16, i8]
    visibility_type:
        id: output_type
        types: [auto, cf32, cf64]
    samp_rate:
        label: Input Rate (Hz)
        dtype: real
        default: samp_rate
        live: true
        asserts: [samp_rate > 0]
    center_freq:
        label: Center Freq (Hz)
        dtype: real
        default: '0'
        hide: until_set
        live: true
    buffer_bytes:
        label: Buffer (bytes, 0 = auto)
        category: Advanced
        dtype: int
        default: '0'
        hide: part
        value: (${buffer_bytes}) or None
        asserts: ["0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB"]

    # Filters and spectra
    taps:
        label: Taps
        dtype: real_vector
        default: '[]'
        hide: until_set
    vlen:
        label: Vector Length
        dtype: int
        default: '1'
        hide: ${ 'part' if vlen == 1 else 'none' }
        asserts: [1 <= vlen <= 2**20]
    averages:
        dtype: int
        default: '1000'
        asserts: [1 <= averages <= 2**38]
    shift:
        label: Bin Order
        dtype: bool
        option_labels: [FFT (DC first), Ascending frequency]
        unused_if: not input_type.startswith('c')

    # Correlators
    ninputs:
        label: Inputs
        dtype: int
        default: '2'
        asserts: [2 <= ninputs <= 64]
    correlated_channels:
        id: numchans
        label: Channels
        dtype: int
        asserts:
        - "1 <= numchans <= 2**20 and numchans * ninputs * (ninputs + 1) <= 2**27  # Channels: with all the baselines, up to 2^26 values"
    correlator_mode:
        id: mode
        label: Mode
        dtype: enum
        default: spectrum
        options: [spectrum, continuum]
        option_labels: [Spectrum, Continuum]
    normalize:
        label: Normalize
        dtype: bool
        hide: until_set
    band_hz:
        label: Band (Hz)
        dtype: real_vector
        default: '[]'
        hide: until_set
        live: true
        asserts:
        - "len(band_hz) == 0 or len(band_hz) == 2 and band_hz[0] <= band_hz[1]  # Band: give the low frequency and then the high one"
    correction:  # a value for each input; the block gives the id and the label
        category: Corrections
        dtype: real_vector
        default: '[]'
        hide: until_set
        live: true

    # Observing
    site:
    -   id: latitude_deg
        label: Latitude (deg north)
        dtype: real
        default: '50'
        asserts: [-90 <= latitude_deg <= 90]
    -   id: longitude_deg
        label: Longitude (deg east)
        dtype: real
        default: '7'
        asserts: [-180 <= longitude_deg <= 360]
    -   id: antennas_enu_m
        label: Antennas (m, ENU)
        dtype: raw
        default: '[(0, 0, 0), (10, 0, 0)]'
        asserts:
        - "len(antennas_enu_m) >= 1 and all(len(place) == 3 for place in antennas_enu_m)  # Antennas: give (east, north, up) for each"
    height_m:
        label: Height (m)
        dtype: real
        default: '0'
        hide: part
        asserts: [-500 <= height_m <= 10000]
    input_antennas:
        label: Antenna of Each Input
        dtype: int_vector
        default: '[]'
        hide: until_set
        value: list((${input_antennas})) or None
        asserts:
        - "all(0 <= antenna < len(antennas_enu_m) for antenna in input_antennas)  # Antenna of Each Input: number the antennas from 0"
    position:
    -   id: ra_deg
        label: RA (deg)
        dtype: real
        default: '299.868'
        unused_if: body != 'none'
        asserts: [0 <= ra_deg <= 360]
    -   id: dec_deg
        label: Dec (deg)
        dtype: real
        default: '40.734'
        unused_if: body != 'none'
        asserts: [-90 <= dec_deg <= 90]
    body:
        label: Source
        dtype: enum
        default: none
        options: [none, sun]
        option_labels: [At that position, The Sun]
        hide: ${ 'part' if body == 'none' else 'none' }
        omitted_if: body == 'none'
    start_time:
        label: Start Time (UTC)
        dtype: string
        default: ''
        hide: until_set
        value: (${start_time}) or None
        asserts:
        - "not start_time or start_time.strip()[:4].isdigit()  # Start Time: use such as 2024-03-01T12:00:00, or Unix seconds"
    dut1_s:
        label: UT1 - UTC (s, or None)
        category: Advanced
        dtype: raw
        default: None
        hide: part
        value: ${dut1_s}
        asserts: [dut1_s is None or -1 <= dut1_s <= 1]

documentation:
    device: >-
        Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.
    input: |-
        Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q. Halves use the ports of their size: int if complex, and else short.

        Output Type: Automatic is doubles for an input of doubles, and else floats. With doubles on either side the block computes in double, which most cards do far more slowly. Doubles as Bytes joins such a port to a stock block.

        Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.
    clipping: >-
        An Output Type of integers has a full scale of 1. Samples beyond that are clipped, logged, and tagged clipped and flagged.
    tuning: >-
        Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags.
    flush: >-
        With flush (True) it sends the open average at once.
    site: |-
        Latitude, Longitude and Height give the site, on WGS 84. Antennas: metres east, north and up from there, for each.

        Antenna of Each Input: empty for one input an antenna, or such as [0, 0, 1, 1] for two polarisations.
    source: >-
        Source: the Sun, or the position in RA and Dec. Both are ICRS (J2000) and in degrees, not hours.
    dut1: >-
        UT1 - UTC: from IERS Bulletin A. With None, the sky may be turned by up to 14 arcseconds.
