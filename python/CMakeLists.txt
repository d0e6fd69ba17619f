include(${PROJECT_SOURCE_DIR}/cmake/Pybind11.cmake)

# Installs the Python package in `folder`, and compiles its bindings/ to the module `name`.
function(add_package folder name library)
    set(destination ${GR_PYTHON_DIR}/${folder})
    install(DIRECTORY ${folder}/ DESTINATION ${destination}
        FILES_MATCHING PATTERN *.py PATTERN *.pyi
        REGEX "/(bindings|__pycache__)$" EXCLUDE)

    file(GLOB sources CONFIGURE_DEPENDS ${folder}/bindings/*.cc)
    pybind11_add_module(${name} NO_EXTRAS ${sources})
    target_link_libraries(${name} PRIVATE ${library})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
    target_compile_options(${name} PRIVATE ${GPUDSP_WARNINGS} -O1)

    # The module finds our libraries from where it is installed, with no ldconfig.
    get_filename_component(full_path ${destination} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_libraries ${full_path} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
    install(TARGETS ${name} DESTINATION ${destination})
endfunction()

add_package(gpudsp _core gpudsp)
add_package(gnuradio/gpudsp gpudsp_python gnuradio-gpudsp)
target_compile_definitions(gpudsp_python PRIVATE ${pybind11_tag_flags})
set_source_files_properties(gnuradio/gpudsp/bindings/bench.cc PROPERTIES COMPILE_OPTIONS -O3)
