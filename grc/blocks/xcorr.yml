label: GPU FX Correlator

imports: |-
    import atexit
    from gnuradio import gpudsp

positional: 3
parameters:
-   use: ninputs
-   {use: correlated_channels, default: '1024'}
-   {use: averages, label: Averages (frames)}
-   use: taps
    category: Advanced
    omitted_if: len(taps) == 0
    asserts: ["len(taps) <= 1024 * numchans  # Taps: give up to 1024 for each channel"]
-   id: taps_per_channel
    label: Taps per Channel
    category: Advanced
    dtype: int
    default: '4'
    hide: part
    unused_if: len(taps) > 0
    asserts: [1 <= taps_per_channel <= 1024]
-   use: correction
    id: offset_samples
    label: Buffer Offsets (samples)
    # A setter would overwrite the calibration. An empty path comes as a pair of quotes.
    fixed_if: &calibrated calibrate or calibration_period_s or load_path != "''"
    asserts: ["len(offset_samples) in (0, ninputs)  # Buffer Offsets: give one for each input"]
-   use: correction
    id: delay_s
    label: Delays (s)
    asserts: ["len(delay_s) in (0, ninputs)  # Delays: give one for each input"]
-   id: calibrate
    label: Calibrate at Start
    category: Calibration
    dtype: bool
    hide: until_set
    unused_if: calibration_period_s
-   use: shift
    unused_if: not input_type.startswith('c') or mode != 'spectrum'
-   use: correction
    id: delay_rate
    label: Delay Rates (s/s)
    asserts:
    - "len(delay_rate) in (0, ninputs) and all(abs(rate) <= 5e-4 for rate in delay_rate)  # Delay Rates: give one for each input"
-   use: correction
    id: phase_rad
    label: Phases (rad)
    fixed_if: *calibrated
    asserts: ["len(phase_rad) in (0, ninputs)  # Phases: give one for each input"]
-   use: correction
    id: phase_rate_rad_s
    label: Phase Rates (rad/s)
    asserts: ["len(phase_rate_rad_s) in (0, ninputs)  # Phase Rates: give one for each input"]
-   use: correction
    id: gain
    label: Gains (amplitude)
    fixed_if: *calibrated
    asserts:
    - "len(gain) in (0, ninputs) and all(value > 0 for value in gain)  # Gains: give one above 0 for each input"
-   {id: remove_dc, label: Remove DC, dtype: bool, hide: until_set}
-   use: correlator_mode
-   {use: band_hz, unused_if: mode == 'spectrum'}
-   use: normalize
-   id: calibration_samples
    label: Calibration Length (samples)
    category: Calibration
    dtype: int
    default: '262144'
    hide: part
    asserts: [1024 <= calibration_samples <= 2**26]
-   id: calibration_period_s
    label: Period (s, 0 = none)
    category: Calibration
    dtype: real
    default: '0'
    hide: until_set
    value: (${calibration_period_s}) or None
    asserts: [0 <= calibration_period_s <= 1e7]
-   id: max_lag
    label: Max Lag (samples, -1 = half)
    category: Calibration
    dtype: int
    default: '-1'
    hide: part
    value: None if (${max_lag}) < 0 else (${max_lag})
    asserts: ["-1 <= max_lag < calibration_samples  # Max Lag: use less than Calibration Length"]
-   id: false_alarm
    label: False Alarm Probability
    category: Calibration
    dtype: real
    default: '1e-6'
    hide: part
    asserts: [0 < false_alarm < 1]
-   id: max_skew_samples
    label: Max Skew (samples, -1 = auto)
    category: Advanced
    dtype: int
    default: '-1'
    hide: part
    value: None if (${max_skew_samples}) < 0 else (${max_skew_samples})
    asserts: [-1 <= max_skew_samples <= 2**28]
-   use: stream_options
-   use: visibility_type
-   id: load_path
    label: Load at Start
    category: Calibration
    dtype: file_open
    default: ''
    hide: until_set
    value: false
-   id: save_path
    label: Save at Exit
    category: Calibration
    dtype: file_save
    default: ''
    hide: until_set
    value: false

after_make: |-
    % if load_path != "''":
    if (${load_path}):
        self.${id}.load_calibration(${load_path})
    % endif
    % if save_path != "''":
    if (${save_path}):
        atexit.register(lambda: self.${id}.locked() and self.${id}.save_calibration(${save_path}))
    % endif

commands: [calibrate (True), offset_samples, delay_s, delay_rate, phase_rad, phase_rate_rad_s, gain, band_hz, samp_rate, center_freq]

inputs:
-   multiplicity: ${ min(ninputs, 64) }
outputs:
-   vlen: ${ ninputs * (ninputs + 1) // 2 * (1 if mode == 'continuum' else numchans if input_type[0] == 'c' else numchans // 2 + 1) }
-   id: calibration

documentation: |-
    Correlates 2 to 64 coherent Inputs channel by channel, on the GPU if there is one.

    It gives one complex vector for each Channels * Averages samples: the mean of X_i conj(X_j) for the baselines (0,0), (0,1) ... (1,1) ..., one after another. Each baseline has Channels bins, half of them and one for real input, or one if Mode is Continuum. Vector to Streams parts the baselines, and the Visibility Sink records them.

    Bin Order is the FFT's, with DC first, or ascending. Continuum sums the bins in Band, which is two radio frequencies in Hz, or empty for all. Normalize gives the coherence, whose magnitude is 0 to 1. Remove DC takes the mean out of each frame.

    Taps: a real low-pass filter at the input rate. Leave it empty for a windowed sinc with Taps per Channel. The signal is half the filter's length late.

    Corrections: each is a list with a value for each input, or empty for none. Enter the error that the input has, and the block undoes it; positive is late. Buffer Offsets are for radios that started apart. Delays are for cables and geometry, which also turn the carrier, so they need the centre frequency. Delay Rates and Phase Rates make the delays and the phases drift. To stop a source's fringes, connect a Source Tracker to cmd.

    Calibrate at Start finds Buffer Offsets, Phases and Gains against input 0, from a signal that all inputs share, such as a noise source. It searches Max Lag either way in Calibration Length of each input: raise both if the radios start further apart. False Alarm Probability is the chance of a lock on noise. With a Period it runs at the start and then that often. The calibration port gives status (locked, no lock or lock lost), offset_samples, phase_rad, gain, delay_error_samples, coherence and quality.

    Load at Start: a saved calibration, which must exist, in place of those three fields. Save at Exit writes one when the program ends, but only if every input is locked; otherwise the file is left as it was.

    Corrections follow their variables while running. Where the block calibrates by itself or loads a file, Buffer Offsets, Phases and Gains are only starting values.

    Max Skew: how far one input may run ahead of the others. Automatic is 2^23 samples, or 2^26 among more than 8 inputs.

    $tuning After an overflow, rx_time realigns the inputs, and the integration that it spoiled is tagged flagged. With no clock, all that follows is, until a calibration lines them up. So is all that follows a retune, until the next calibration.

    $device

    $input

    $cmd $flush
