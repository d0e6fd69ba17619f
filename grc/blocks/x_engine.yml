label: GPU X Engine

positional: 3
parameters:
-   use: ninputs
-   {use: correlated_channels, default: '4'}
-   {use: averages, label: Averages (vectors)}
-   use: correlator_mode
-   use: normalize
-   use: stream_options
-   use: visibility_type
-   {id: samp_rate, label: Channel Rate (Hz)}

inputs:
-   vlen: ${ numchans }
    multiplicity: ${ min(ninputs, 64) }
outputs:
-   vlen: ${ ninputs * (ninputs + 1) // 2 * (1 if mode == 'continuum' else numchans) }

documentation: |-
    Correlates 2 to 64 Inputs that are already split into channels, on the GPU if there is one. Feed each input from a GPU Channelizer whose Output is One vector, or from an FFT. It corrects no delays; the GPU FX Correlator does.

    It gives one complex vector for each Averages input vectors: the mean of X_i conj(X_j) for the baselines (0,0), (0,1) ... (1,1) ..., one after another. Each baseline has the channels in the order that they came, or their sum if Mode is Continuum.

    Normalize gives the coherence, whose magnitude is 0 to 1.

    Channel Rate counts the input vectors: the radio's divided by Channels, unless they are oversampled. It and Center Freq win over rx_rate and rx_freq tags, unless they are left at samp_rate and 0 behind a GPU Channelizer. That sends both, and each channel's frequency for the Visibility Sink.

    $device

    $input

    $cmd $flush
