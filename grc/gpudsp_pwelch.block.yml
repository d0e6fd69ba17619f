id: gpudsp_pwelch
label: GPU Welch Spectrum
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: nperseg
    label: Segment Length
    dtype: int
    default: '1024'
-   id: averages
    label: Averages
    dtype: int
    default: '100'
-   id: noverlap
    label: Overlap (-1 for half)
    dtype: int
    default: '-1'
    hide: part
-   id: nfft
    label: FFT Length (0 for the segment's)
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
    option_labels: [Density (per Hz), Spectrum (a unit tone reads 1), Raw]
-   id: detrend
    label: Remove Mean
    dtype: bool
    default: 'False'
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
    hide: ${ 'none' if mode == 'exponential' else 'part' }
-   id: db
    label: In dB
    dtype: bool
    default: 'False'
-   id: shift
    label: Shift
    dtype: bool
    default: 'False'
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
    label: Center Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if center_freq else 'part' }
-   id: buffer_bytes
    label: Buffer (bytes, 0 for automatic)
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

asserts:
- ${ 1 <= nperseg <= 2**24 }
- ${ averages >= 1 }
- ${ -1 <= noverlap < nperseg }
- ${ nfft == 0 or nperseg <= nfft <= 2**24 }
- ${ 0 < alpha <= 1 }
- ${ not shift or input_type[0] == 'c' }
- ${ vlen >= 1 }
- ${ samp_rate > 0 }
- ${ buffer_bytes >= 0 }

templates:
    imports: |-
        from gnuradio import gpudsp
        from gnuradio.fft import window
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
            shift=${shift},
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

    It gives one float vector for each Averages segments: FFT Length bins, or half of them and one for real input. For a QT GUI Vector Sink, turn on In dB and Shift. With Vector Length, the vector holds a spectrum for each element, one after another.

    Window: one of the list, ("kaiser", 8), a GNU Radio type such as window.WIN_HANN, or Segment Length values.

    Mode: Mean takes each spectrum's own segments. Max hold and Exponential go on over all segments, and Alpha is the newest one's weight.

    A retune, or a change to the window or the averaging, ends the open average early and clears what is held. Each spectrum carries the tags averages, rx_freq, rx_rate, bin_width_hz, and rx_time if the input has it.

    cmd takes a dictionary with any of window, averages, mode, alpha, samp_rate and center_freq.

file_format: 1
