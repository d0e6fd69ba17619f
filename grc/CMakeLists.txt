install(FILES gpudsp_channelizer.block.yml gpudsp_pwelch.block.yml gpudsp_resampler.block.yml
    gpudsp_signal_source.block.yml
    gpudsp_feed_rotation.block.yml gpudsp_lag_correlator.block.yml
    gpudsp_x_engine.block.yml gpudsp_xcorr.block.yml
    gpudsp_sky_source.block.yml gpudsp_tracker.block.yml gpudsp_visibility_sink.block.yml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
