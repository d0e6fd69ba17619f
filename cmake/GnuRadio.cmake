# Finds GNU Radio, which also sets PYTHON_EXECUTABLE to the Python that it was built for. Sets:
#   gnuradio_prefix    where it is installed
#   gnuradio_bindings  its own pybind11 module, or nothing if that is in an unusual place

# CMake says this only once, and that run may be the one that fails to find GNU Radio.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
    set(GPUDSP_PREFIX_IS_OPEN ON CACHE INTERNAL "Nobody has chosen the prefix yet")
endif()

# Of several GNU Radios, take the one in use, and the libraries that came with it.
if(SKBUILD)
    ask_python(prefix_seen_by_pip ${Python_EXECUTABLE} "from gnuradio import gr; print(gr.prefix())")
    set(prefix_in_use ${prefix_seen_by_pip})
elseif(EXISTS "$ENV{CONDA_PREFIX}/lib/cmake/gnuradio" AND DEFINED ENV{CONDA_PREFIX}
       AND NOT DEFINED ENV{CMAKE_PREFIX_PATH})
    set(prefix_in_use $ENV{CONDA_PREFIX})
endif()

# We have no use for Boost.Test, which GNU Radio's package would otherwise ask for.
set(ENABLE_TESTING OFF CACHE BOOL "" FORCE)
set(CMAKE_POLICY_DEFAULT_CMP0148 OLD) # that package also needs FindPythonInterp
set(given_prefixes ${CMAKE_PREFIX_PATH})
list(APPEND CMAKE_PREFIX_PATH ${prefix_in_use})
find_package(Gnuradio 3.10)
set(CMAKE_PREFIX_PATH ${given_prefixes})

if(SKBUILD)
    set(or_do_without " For `import gpudsp` without the blocks, set GPUDSP_BLOCKS=0.")
endif()
if(NOT Gnuradio_FOUND AND Gnuradio_DIR)
    message(FATAL_ERROR "gpudsp: GNU Radio is in ${Gnuradio_DIR}, but the development files of "
        "a library that it needs, named above, are missing. On Debian or Ubuntu, install "
        "libspdlog-dev. With conda, install libboost-devel.${or_do_without}")
elseif(NOT Gnuradio_FOUND)
    message(FATAL_ERROR "gpudsp: the development files of GNU Radio 3.10 were not found. "
        "On Debian or Ubuntu, install gnuradio-dev. With conda, activate the environment. "
        "Otherwise pass -DCMAKE_PREFIX_PATH=DIR, where DIR is GNU Radio's prefix.${or_do_without}")
endif()

get_target_property(headers gnuradio::gnuradio-runtime INTERFACE_INCLUDE_DIRECTORIES)
list(GET headers 0 headers)
get_filename_component(gnuradio_prefix ${headers} DIRECTORY)
file(GLOB modules ${gnuradio_prefix}/lib*/python*/*-packages/gnuradio/gr/gr_python*.so)
list(POP_FRONT modules gnuradio_bindings)

# Share GNU Radio's FFTW, and find its libraries at run time wherever they are.
set(ENV{PKG_CONFIG_PATH} "$ENV{PKG_CONFIG_PATH}:${gnuradio_prefix}/${GR_LIBRARY_DIR}/pkgconfig")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
