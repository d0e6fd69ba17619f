cmake_minimum_required(VERSION 3.18)
include(cmake/Settings.cmake)
project(gr-gpudsp VERSION ${GPUDSP_VERSION} LANGUAGES C
    DESCRIPTION "GPU signal processing for GNU Radio")

# pip is building us for an environment without GNU Radio. pip_backend.py decides that.
if(SKBUILD AND NOT GPUDSP_BLOCKS)
    message(STATUS "gpudsp: building the package gpudsp alone, without GNU Radio's blocks")
    include(cmake/WheelLayout.cmake)
    add_subdirectory(cuda)
    add_subdirectory(python/gpudsp)
    # With this older kind of rpath, no libgpudsp on LD_LIBRARY_PATH comes before our own.
    target_link_options(gpudsp-python PRIVATE LINKER:--disable-new-dtags)
    install(PROGRAMS apps/without_blocks.py TYPE BIN RENAME gpudsp)
    return()
endif()

enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

include(cmake/GnuRadio.cmake)
if(SKBUILD) # pip is building us
    include(cmake/WheelChecks.cmake)
    include(cmake/WheelLayout.cmake)
else()
    include(cmake/Layout.cmake)
endif()

add_subdirectory(cuda)
add_subdirectory(lib)
if(GPUDSP_THREAD_TEST) # for ./dev sanitize
    add_subdirectory(testing/sanitize)
endif()
if(ENABLE_PYTHON)
    add_subdirectory(python)
    add_subdirectory(apps)
    add_subdirectory(grc)
endif()

install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/gpudsp
    PATTERN __pycache__ EXCLUDE)
install(FILES MANIFEST.yml RENAME MANIFEST-${PROJECT_VERSION}.yml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/manifests/gpudsp)

if(NOT SKBUILD)
    add_custom_target(uninstall
        COMMAND ${CMAKE_COMMAND} -DPREFIX=${CMAKE_INSTALL_PREFIX}
            -P ${PROJECT_SOURCE_DIR}/cmake/Uninstall.cmake
        VERBATIM)
    include(cmake/DebianPackage.cmake)
    explain_search_paths()
endif()
