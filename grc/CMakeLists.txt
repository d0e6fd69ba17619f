install(FILES gpudsp_channelizer.block.yml gpudsp_pwelch.block.yml gpudsp_resampler.block.yml
    gpudsp_signal_source.block.yml
    gpudsp_tracker.block.yml gpudsp_visibility_sink.block.yml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
