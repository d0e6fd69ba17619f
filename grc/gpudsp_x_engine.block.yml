id: gpudsp_x_engine
label: GPU X Engine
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
    default: '4'
-   id: averages
    label: Averages (vectors)
    dtype: int
    default: '1000'
-   id: mode
    label: Mode
    dtype: enum
    default: spectrum
    options: [spectrum, continuum]
    option_labels: [Spectrum, Continuum]
-   id: normalize
    label: Normalize
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if normalize else 'part' }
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
    label: Channel Rate (Hz)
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
    vlen: ${ numchans }
    multiplicity: ${ min(ninputs, 64) }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ ninputs * (ninputs + 1) // 2 * (1 if mode == 'continuum' else numchans) }

# GRC quotes an assertion that fails, so each ends with words for the user.
asserts:
- "${ 2 <= ninputs <= 64  # Inputs }"
- "${ 1 <= numchans <= 2**20 and numchans * ninputs * (ninputs + 1) <= 2**26  # Channels: with all the baselines, up to 2^25 values }"
- "${ 1 <= averages <= 2**38  # Averages }"
- "${ device in ('auto', 'cpu', 'cuda') or device[:5] == 'cuda:' and device[5:].isdigit()  # Device: use auto, cpu, cuda or cuda:N }"
- "${ samp_rate > 0  # Channel Rate }"
- "${ 0 <= buffer_bytes <= 2**29  # Buffer: up to 512 MiB }"

templates:
    imports: from gnuradio import gpudsp
    make: |-
        gpudsp.x_engine(
            ${ninputs},
            ${numchans},
            ${averages},
            mode="${mode}",
            normalize=${normalize},
            device=${device},
            input_type="${input_type}",
            samp_rate=${samp_rate},
            center_freq=${center_freq},
            buffer_bytes=(${buffer_bytes}) or None)
    callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})

documentation: |-
    Correlates 2 to 64 Inputs that are already split into channels, on the GPU if there is one. Feed each input from a GPU Channelizer whose Output is One vector, or from an FFT. It corrects no delays; the GPU FX Correlator does.

    It gives one complex vector for each Averages input vectors: the mean of X_i conj(X_j) for the baselines (0,0), (0,1) ... (1,1) ..., one after another. Each baseline has the channels in the order that they came, or their sum if Mode is Continuum.

    Normalize gives the coherence, whose magnitude is 0 to 1.

    Channel Rate counts the input vectors: the radio's divided by Channels, unless they are oversampled. It and Center Freq win over rx_rate and rx_freq tags, unless they are left at samp_rate and 0 behind a GPU Channelizer. That sends both, and each channel's frequency for the Visibility Sink.

    Device: auto takes the GPU if there is one, and else the CPU. Type cuda:1 for a second card.

    Input Type: integers are scaled so that full scale is 1. An item is one whole sample, with its I and Q.

    Buffer: the ring behind a CPU block that feeds this one. Automatic is 20 ms of samples, and on a GPU at least 4 MiB. Lower it for less delay, or raise it for speed.

    cmd takes a dictionary with any of samp_rate and center_freq. With flush (True) it sends the open average at once.

file_format: 1
