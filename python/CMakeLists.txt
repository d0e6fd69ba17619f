include(${PROJECT_SOURCE_DIR}/cmake/Pybind11.cmake)
set(package_dir ${GR_PYTHON_DIR}/gnuradio/gpudsp)

# The modules find our libraries from where they are installed, with no ldconfig.
get_filename_component(full_package_dir ${package_dir} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH package_to_lib ${full_package_dir} ${CMAKE_INSTALL_FULL_LIBDIR})

function(add_bindings name library)
    list(TRANSFORM ARGN PREPEND gpudsp/bindings/)
    pybind11_add_module(${name} NO_EXTRAS ${ARGN})
    target_link_libraries(${name} PRIVATE ${library})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_options(${name} PRIVATE ${GPUDSP_WARNINGS} -O1)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/${package_to_lib})
    install(TARGETS ${name} DESTINATION ${package_dir})
endfunction()

add_bindings(_core gpudsp core.cc core_channelizer.cc core_feed_rotation.cc core_lag.cc
    core_resampler.cc core_welch.cc core_xcorr.cc)
add_bindings(gpudsp_python gnuradio-gpudsp bench.cc blocks.cc channelizer.cc
    feed_rotation.cc lag_correlator.cc pwelch.cc python_blocks.cc resampler.cc signal_source.cc
    x_engine.cc xcorr.cc)
target_compile_definitions(gpudsp_python PRIVATE ${pybind11_tag_flags})
set_source_files_properties(gpudsp/bindings/bench.cc PROPERTIES COMPILE_OPTIONS -O3)

install(DIRECTORY gpudsp/ DESTINATION ${package_dir}
    FILES_MATCHING PATTERN *.py PATTERN *.pyi
    REGEX "/(bindings|tests|__pycache__)$" EXCLUDE)
