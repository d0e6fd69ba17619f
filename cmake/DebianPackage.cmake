# The `package` target: a .deb of what `cmake --install` would install, in the same places.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX ${CMAKE_INSTALL_PREFIX})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The gr-gpudsp authors" CACHE STRING "The maintainer of the .deb")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PACKAGE_DESCRIPTION
"Tuners, demodulators, a polyphase channelizer and synthesizer, resamplers,
Welch spectra and an FX correlator, as GNU Radio blocks, a Python package,
a command and a C library. They use an NVIDIA GPU if its driver and the
CUDA Toolkit are installed, and otherwise the CPU.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION hamradio)
# dpkg finds the libraries that we link. CUDA's are opened at run time, and are optional.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

if(ENABLE_PYTHON)
    math(EXPR next_minor "${PYTHON_VERSION_MINOR} + 1")
    string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS
        "gnuradio (>= ${Gnuradio_VERSION_MAJOR}.${Gnuradio_VERSION_MINOR}.${Gnuradio_VERSION_PATCH})"
        "python3 (>= 3.${PYTHON_VERSION_MINOR}~)" "python3 (<< 3.${next_minor})"
        python3-erfa python3-h5py python3-matplotlib python3-numpy python3-tqdm python3-zmq)
    set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
        ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
    set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
endif()

include(CPack)
