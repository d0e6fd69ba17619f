id: gpudsp_pwelch
label: GPU Welch Spectrum
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: nperseg
    label: Segment (samples)
    dtype: int
    default: '1024'
-   id: averages
    label: Averages (segments)
    dtype: int
    default: '100'
-   id: noverlap
    label: Overlap (samples, -1 = half)
    dtype: int
    default: '-1'
    hide: part
-   id: nfft
    label: FFT Size (0 = auto)
    dtype: int
    default: '0'
    hide: ${ 'none' if nfft else 'part' }
-   id: window
    label: Window
    dtype: raw
    default: '"hann"'
    options: ['"hann"', '"hamming"', '"blackmanharris"', '"flattop"', '"boxcar"']
    option_labels: [Hann, Hamming, Blackman-Harris, Flat top, Rectangular]
-   id: scaling
    label: Scaling
    dtype: enum
    default: density
    options: [density, spectrum, raw]
    option_labels: [Density (per Hz), Spectrum (a unit tone is 1), Raw]
-   id: detrend
    label: Remove Mean
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: mode
    label: Mode
    dtype: string
    default: mean
    options: [mean, max, exponential]
    option_labels: [Mean, Max hold, Exponential]
-   id: alpha
    label: Alpha
    dtype: real
    default: '0.1'
    hide: ${ 'none' if mode == 'exponential' else 'all' }
-   id: db
    label: Power Units
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [Linear, dB]
-   id: shift
    label: Bin Order
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: [FFT (DC first), Ascending frequency]
    hide: ${ 'none' if input_type[0] == 'c' else 'all' }
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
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

inputs:
-   domain: stream
    dtype: ${ input_type.port }
    vlen: ${ vlen }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: float
    vlen: ${ vlen * ((nfft or nperseg) if input_type[0] == 'c' else (nfft or nperseg) // 2 + 1) }

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ 1 <= nperseg <= 2**24  # Segment }"
- "${ 1 <= averages <= 2**38  # Averages }"
- "${ -1 <= noverlap < nperseg  # Overlap: use less than Segment }"
- "${ nfft == 0 or nperseg <= nfft <= 2**24  # FFT Size: use Segment or more }"
- "${ not isinstance(window, str) or window in 'boxcar hann hamming blackman blackmanharris nuttall flattop bartlett tukey'.split()  # Window: no such name }"
- "${ not hasattr(window, '__len__') or len(window) == nperseg or len(window) > 0 and isinstance(window[0], str)  # Window: give a value for each sample of a segment }"
- "${ mode in ('mean', 'max', 'exponential')  # Mode }"
- "${ 0 < alpha <= 1  # Alpha, which shows in the exponential mode }"
- "${ 1 <= vlen <= 2**20  # Vector Length }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Input Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: |-
        from gnuradio import gpudsp
        from gnuradio.fft import window
    # Alpha is passed even when it is hidden, as the mode can change while running.
    make: |-
        gpudsp.pwelch(
            ${nperseg},
            ${averages},
            noverlap=None if (${noverlap}) < 0 else (${noverlap}),
            nfft=(${nfft}) or None,
            window=(${window}),
            scaling="${scaling}",
            detrend=${detrend},
            mode=${mode},
            alpha=${alpha},
            db=${db},
        % if input_type.startswith('c'):
            shift=${shift},
        % endif
            vlen=${vlen},
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_window((${window}))
    - set_averages(${averages})
    - set_mode(${mode})
    - set_alpha(${alpha})

documentation: |-
    Averages every sample of a stream into power spectra, on the GPU if there is one. The numbers are those of SciPy's welch.

    Segments are Segment samples long and start Segment - Overlap apart, and each Averages of them give one float vector. It has FFT Size bins, or half of them and one for real input, Input Rate / FFT Size Hz apart. An FFT Size over Segment pads with zeros. For a QT GUI Vector Sink, set Power Units to dB and Bin Order to Ascending frequency, and put a Repeat of 2 before it: that sink draws the second of the vectors that it is given, and else an old one.

    Window: one of the list, ("kaiser", 8), a GNU Radio type such as window.WIN_HANN, or a value for each sample of a segment.

    Scaling: Density is power per Hz, which suits noise. Spectrum suits tones: one of amplitude 1 reads 1, or 0 dB. Raw is the FFT's own |X|^2.

    Remove Mean takes the DC out of each segment.

    Mode: Mean takes each spectrum's own segments. Max hold and Exponential go on over all segments, and Alpha is the newest one's weight.

    Vector Length: each element is a stream of its own, such as a GPU Channelizer's channel. The output holds their spectra one after another.

    Input Rate and Center Freq describe the input. They win over its first rx_rate and rx_freq tags, and later tags move them. A Center Freq of 0 is left to the tags. A retune, or a change to the window or the averaging, ends the open average early and clears what is held. Each spectrum carries the tags averages, rx_freq, rx_rate, bin_width_hz, and rx_time if the input has it.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of window, averages, mode, alpha, samp_rate and center_freq. With flush (True) it sends the open average at once.

file_format: 1
