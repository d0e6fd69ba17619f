id: gpudsp_xcorr
label: GPU FX Correlator
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: ninputs
    label: Inputs
    dtype: int
    default: '2'
-   id: numchans
    label: Channels
    dtype: int
    default: '1024'
-   id: averages
    label: Averages (frames)
    dtype: int
    default: '1000'
-   id: taps
    label: Taps
    category: Advanced
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(taps) else 'part' }
-   id: taps_per_channel
    label: Taps per Channel
    category: Advanced
    dtype: int
    default: '4'
    hide: ${ 'all' if len(taps) else 'part' }
-   id: offset_samples
    label: Buffer Offsets (samples)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(offset_samples) else 'part' }
-   id: delay_s
    label: Delays (s)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(delay_s) else 'part' }
-   id: calibrate
    label: Calibrate at Start
    category: Calibration
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'all' if calibration_period_s else 'none' if calibrate else 'part' }
-   id: shift
    label: Bin Order
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [FFT (DC first), Ascending frequency]
    hide: ${ 'none' if input_type[0] == 'c' and mode == 'spectrum' else 'all' }
-   id: delay_rate
    label: Delay Rates (s/s)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(delay_rate) else 'part' }
-   id: phase_rad
    label: Phases (rad)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(phase_rad) else 'part' }
-   id: phase_rate_rad_s
    label: Phase Rates (rad/s)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(phase_rate_rad_s) else 'part' }
-   id: gain
    label: Gains (amplitude)
    category: Corrections
    dtype: real_vector
    default: '[]'
    hide: ${ 'none' if len(gain) else 'part' }
-   id: remove_dc
    label: Remove DC
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if remove_dc else 'part' }
-   id: mode
    label: Mode
    dtype: enum
    default: spectrum
    options: [spectrum, continuum]
    option_labels: [Spectrum, Continuum]
-   id: band_hz
    label: Band (Hz)
    dtype: real_vector
    default: '[]'
    hide: ${ 'all' if mode == 'spectrum' else 'none' if len(band_hz) else 'part' }
-   id: normalize
    label: Normalize
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if normalize else 'part' }
-   id: calibration_samples
    label: Calibration Length (samples)
    category: Calibration
    dtype: int
    default: '262144'
    hide: part
-   id: calibration_period_s
    label: Period (s, 0 = none)
    category: Calibration
    dtype: real
    default: '0'
    hide: ${ 'none' if calibration_period_s else 'part' }
-   id: max_lag
    label: Max Lag (samples, -1 = half)
    category: Calibration
    dtype: int
    default: '-1'
    hide: part
-   id: false_alarm
    label: False Alarm Probability
    category: Calibration
    dtype: real
    default: '1e-6'
    hide: part
-   id: max_skew_samples
    label: Max Skew (samples, -1 = auto)
    category: Advanced
    dtype: int
    default: '-1'
    hide: part
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cpu, cuda]
    hide: part
-   id: input_type
    label: Input Type
    dtype: enum
    default: cf32
    options: [cf32, f32, ci16, ci8, cu8, i16, i8]
    option_labels: [Complex, Float, Complex int16, Complex int8, Complex uint8 (RTL-SDR), Short, Signed byte]
    option_attributes:
        port: [complex, float, sc16, sc8, sc8, short, byte]
    hide: part
-   id: samp_rate
    label: Input Rate (Hz)
    dtype: real
    default: samp_rate
-   id: center_freq
    label: Center Freq (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: buffer_bytes
    label: Buffer (bytes, 0 = auto)
    category: Advanced
    dtype: int
    default: '0'
    hide: part
-   id: load_path
    label: Load at Start
    category: Calibration
    dtype: file_open
    default: ''
    hide: ${ 'none' if load_path else 'part' }
-   id: save_path
    label: Save at Exit
    category: Calibration
    dtype: file_save
    default: ''
    hide: ${ 'none' if save_path else 'part' }

inputs:
-   domain: stream
    dtype: ${ input_type.port }
    multiplicity: ${ min(ninputs, 64) }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ ninputs * (ninputs + 1) // 2 * (1 if mode == 'continuum' else numchans if input_type[0] == 'c' else numchans // 2 + 1) }
-   domain: message
    id: calibration
    optional: true

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ 2 <= ninputs <= 64  # Inputs }"
- "${ 1 <= numchans <= 2**20 and numchans * ninputs * (ninputs + 1) <= 2**26  # Channels: with all the baselines, up to 2^25 values }"
- "${ 1 <= averages <= 2**38  # Averages }"
- "${ len(taps) <= 1024 * numchans  # Taps: give up to 1024 for each channel }"
- "${ len(taps) > 0 or 1 <= taps_per_channel <= 1024  # Taps per Channel }"
- "${ len(offset_samples) in (0, ninputs)  # Buffer Offsets: give one for each input }"
- "${ len(delay_s) in (0, ninputs)  # Delays: give one for each input }"
- "${ len(delay_rate) in (0, ninputs) and all(abs(rate) <= 5e-4 for rate in delay_rate)  # Delay Rates: give one for each input }"
- "${ len(phase_rad) in (0, ninputs)  # Phases: give one for each input }"
- "${ len(phase_rate_rad_s) in (0, ninputs)  # Phase Rates: give one for each input }"
- "${ len(gain) in (0, ninputs) and all(value > 0 for value in gain)  # Gains: give one above 0 for each input }"
- "${ mode == 'spectrum' or len(band_hz) == 0 or len(band_hz) == 2 and band_hz[0] <= band_hz[1]  # Band: give the low frequency and then the high one }"
- "${ 1024 <= calibration_samples <= 2**26  # Calibration Length }"
- "${ 0 <= calibration_period_s <= 1e7  # Period }"
- "${ -1 <= max_lag < calibration_samples  # Max Lag: use less than Calibration Length }"
- "${ 0 < false_alarm < 1  # False Alarm Probability }"
- "${ -1 <= max_skew_samples <= 2**28  # Max Skew }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: |-
        import atexit
        from gnuradio import gpudsp
    # A list may be typed bare or left empty, so each stands in parentheses. An empty path
    # comes as a pair of quotes.
    make: |-
        gpudsp.xcorr(
            ${ninputs},
            ${numchans},
            ${averages},
        % if len(taps()):
            taps=(${taps}),
        % else:
            taps_per_channel=${taps_per_channel},
        % endif
            offset_samples=(${offset_samples}),
            delay_s=(${delay_s}),
        % if not calibration_period_s():
            calibrate=${calibrate},
        % endif
        % if input_type.startswith('c') and mode == 'spectrum':
            shift=${shift},
        % endif
            delay_rate=(${delay_rate}),
            phase_rad=(${phase_rad}),
            phase_rate_rad_s=(${phase_rate_rad_s}),
            gain=(${gain}),
            remove_dc=${remove_dc},
            mode="${mode}",
        % if mode == 'continuum':
            band_hz=(${band_hz}),
        % endif
            normalize=${normalize},
            calibration_samples=${calibration_samples},
            calibration_period_s=(${calibration_period_s}) or None,
            max_lag=None if (${max_lag}) < 0 else (${max_lag}),
            false_alarm=${false_alarm},
            max_skew_samples=None if (${max_skew_samples}) < 0 else (${max_skew_samples}),
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
        % if load_path != "''":
        if (${load_path}):
            self.${id}.load_calibration(${load_path})
        % endif
        % if save_path != "''":
        if (${save_path}):
            atexit.register(lambda: self.${id}.locked() and self.${id}.save_calibration(${save_path}))
        % endif
    # The last three would overwrite a calibration, so they are left out where there is one.
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_delay_s((${delay_s}))
    - set_delay_rate((${delay_rate}))
    - set_phase_rate_rad_s((${phase_rate_rad_s}))
    - ${ 'set_band_hz((%s))' % band_hz if mode == 'continuum' else '' }
    - ${ '' if calibrate() or calibration_period_s() or load_path != "''" else 'set_offset_samples((%s))' % offset_samples }
    - ${ '' if calibrate() or calibration_period_s() or load_path != "''" else 'set_phase_rad((%s))' % phase_rad }
    - ${ '' if calibrate() or calibration_period_s() or load_path != "''" else 'set_gain((%s))' % gain }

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

    Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags. After an overflow, rx_time realigns the inputs, and the integration that it spoiled is tagged flagged. With no clock, all that follows is, until a calibration lines them up. So is all that follows a retune, until the next calibration.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of calibrate (True), offset_samples, delay_s, delay_rate, phase_rad, phase_rate_rad_s, gain, band_hz, samp_rate and center_freq. With flush (True) it sends the open average at once.

file_format: 1
