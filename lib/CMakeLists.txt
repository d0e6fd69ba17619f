add_library(gnuradio-gpudsp SHARED
    backlog_limit.cc
    calibrator.cc
    channel_selection.cc
    channel_tags.cc
    channelizer_impl.cc
    commands.cc
    corrections.cc
    correlator_block.cc
    correlator_output.cc
    device_block.cc
    edge.cc
    failure.cc
    feed_rotation_impl.cc
    inlet.cc
    input_events.cc
    input_gauge.cc
    input_lock.cc
    input_steps.cc
    lag_correlator_impl.cc
    lock_watch.cc
    pwelch_impl.cc
    python_blocks.cc
    request_limit.cc
    resampled_tags.cc
    resampler_impl.cc
    ring.cc
    ring_sizes.cc
    signal_source_impl.cc
    spectrum_tags.cc
    stream_clock.cc
    stream_tuning.cc
    timeline.cc
    track.cc
    tracking.cc
    tuning.cc
    untimed_gaps.cc
    upstream.cc
    x_engine_impl.cc
    xcorr_calibration.cc
    xcorr_impl.cc)
target_link_libraries(gnuradio-gpudsp PUBLIC gnuradio::gnuradio-runtime PRIVATE gpudsp)
target_include_directories(gnuradio-gpudsp PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gnuradio-gpudsp PUBLIC cxx_std_17)
target_compile_options(gnuradio-gpudsp PRIVATE ${GPUDSP_WARNINGS})
set_target_properties(gnuradio-gpudsp PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} # config structs grow
    INSTALL_RPATH $ORIGIN)

install(TARGETS gnuradio-gpudsp EXPORT gnuradio-gpudsp)
if(SKBUILD) # a wheel is for Python, and has no headers
    return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-gpudsp)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gnuradio TYPE INCLUDE)
install(EXPORT gnuradio-gpudsp NAMESPACE gnuradio:: FILE gnuradio-gpudspTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_SOURCE_DIR}/cmake/gnuradio-gpudspConfig.cmake DESTINATION ${package_dir})
