label: GPU Welch Spectrum

imports: |-
    from gnuradio import gpudsp
    from gnuradio.fft import window

positional: 2
parameters:
-   id: nperseg
    label: Segment (samples)
    dtype: int
    default: '1024'
    asserts: [1 <= nperseg <= 2**24]
-   {use: averages, label: Averages (segments), default: '100', live: true}
-   id: noverlap
    label: Overlap (samples, -1 = half)
    dtype: int
    default: '-1'
    hide: part
    value: None if (${noverlap}) < 0 else (${noverlap})
    asserts: ["-1 <= noverlap < nperseg  # Overlap: use less than Segment"]
-   id: nfft
    label: FFT Size (0 = auto)
    dtype: int
    default: '0'
    hide: until_set
    value: (${nfft}) or None
    asserts: ["nfft == 0 or nperseg <= nfft <= 2**24  # FFT Size: use Segment or more"]
-   id: window
    label: Window
    dtype: raw
    default: '"hann"'
    options: ['"hann"', '"hamming"', '"blackmanharris"', '"flattop"', '"boxcar"']
    option_labels: [Hann, Hamming, Blackman-Harris, Flat top, Rectangular]
    live: true
    asserts:
    - "not isinstance(window, str) or window.removesuffix('_periodic').removesuffix('_symmetric') in 'barthann bartlett blackman blackmanharris bohman boxcar cosine exponential flattop hamming hann lanczos nuttall parzen taylor triang tukey'.split()  # Window: no such name"
    - "not hasattr(window, '__len__') or len(window) == nperseg or len(window) > 0 and isinstance(window[0], str)  # Window: give a value for each sample of a segment"
-   id: scaling
    label: Scaling
    dtype: enum
    default: density
    options: [density, spectrum, raw]
    option_labels: [Density (per Hz), Spectrum (a unit tone is 1), Raw]
-   id: detrend
    label: Detrend
    dtype: raw
    default: 'False'
    options: ['False', 'True', '"linear"']
    option_labels: [None, Remove the mean, Remove a line]
    hide: part
    asserts: ["detrend in (False, True, 'constant', 'linear')"]
-   id: mode
    label: Mode
    dtype: string
    default: mean
    options: [mean, max, exponential, median, kurtosis]
    option_labels: [Mean, Max hold, Exponential, Median, Spectral kurtosis]
    live: true
    asserts:
    - "mode in ('mean', 'max', 'exponential', 'median', 'kurtosis')"
    - "mode != 'kurtosis' or not db  # Power Units: a kurtosis is Linear"
    - "mode != 'kurtosis' or averages > 1  # Averages: a kurtosis needs 2 or more"
-   id: alpha  # passed even when it is hidden, as the mode can change while running
    label: Alpha
    dtype: real
    default: '0.1'
    hide: ${ 'none' if mode == 'exponential' else 'all' }
    live: true
    asserts: ["0 < alpha <= 1  # Alpha, which shows in the exponential mode"]
-   {id: db, label: Power Units, dtype: bool, option_labels: [Linear, dB]}
-   use: shift
-   use: vlen
-   use: stream_options
-   {id: output_type, types: [auto, f32, f64]}

inputs:
-   vlen: ${ vlen }
outputs:
-   dtype: real
    vlen: ${ vlen * ((nfft or nperseg) if input_type[0] == 'c' else (nfft or nperseg) // 2 + 1) }

documentation: |-
    Averages every sample of a stream into power spectra, on the GPU if there is one. The numbers are those of SciPy's welch.

    Segments are Segment samples long and start Segment - Overlap apart, and each Averages of them give one real vector. It has FFT Size bins, or half of them and one for real input, Input Rate / FFT Size Hz apart. An FFT Size over Segment pads with zeros. For a QT GUI Vector Sink, set Power Units to dB and Bin Order to Ascending frequency, and put a Repeat of 2 before it: that sink draws the second of the vectors that it is given, and else an old one.

    Window: one of the list, ("kaiser", 8), a GNU Radio type such as window.WIN_HANN, or a value for each sample of a segment.

    Scaling: Density is power per Hz, which suits noise. Spectrum suits tones: one of amplitude 1 reads 1, or 0 dB. Raw is the FFT's own |X|^2.

    Detrend takes the DC out of each segment, or the straight line that fits it best.

    Mode: Mean takes each spectrum's own segments. So does Median, which ignores bursts that hit under half of them. Max hold and Exponential go on over all segments, and Alpha is the newest one's weight.

    Spectral kurtosis gives no power, but shows interference: a bin reads 1 for Gaussian noise of any level, near 0 for a carrier, and above 1 for pulses. With 100 Averages and the default window and overlap, one bin of noise in 1000 is outside 0.53 to 2.05. The block's kurtosis_thresholds(false_alarm_rate) gives those for any setting.

    Vector Length: each element is a stream of its own, such as a GPU Channelizer's channel. The output holds their spectra one after another.

    $tuning A retune, or a change to the window or the averaging, ends the open average early and clears what is held. Each spectrum carries the tags averages, rx_freq, rx_rate, bin_width_hz, and rx_time if the input has it.

    $device

    $input

    $cmd $flush
