title: gr-gpudsp
version: 0.1.0
brief: GPU signal processing for GNU Radio
tags:
  - sdr
  - gpu
  - cuda
  - receiver
  - channelizer
  - resampler
  - spectrum
  - correlator
  - radio astronomy
author:
  - The gr-gpudsp authors
copyright_owner:
  - The gr-gpudsp authors
license: GPL-3.0-or-later
gr_supported_version:
  - '3.10'
dependencies:
  - FFTW
  - VOLK
  - NumPy
  - Matplotlib
  - h5py
  - PyERFA
  - PyZMQ
  - tqdm
  - NVRTC and cuFFT of CUDA 12 or 13, from the Toolkit or from NVIDIA's wheels (optional)
description: |-
  Tuners, demodulators, a polyphase channelizer and synthesizer, resamplers, Welch spectra and
  an FX correlator that run on an NVIDIA GPU.
  Swap a stock block for one of these, and the flowgraph gives the same samples,
  with no copy blocks and no buffer settings. Without a GPU, the same flowgraph runs on the CPU.

  The operations also come as a Python package that needs only NumPy, as the `gpudsp` command and
  as a C library.
file_format: 1
