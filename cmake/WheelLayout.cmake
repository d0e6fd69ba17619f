# Where things go in the wheel that pip builds.

set(GR_PYTHON_DIR .)
set(CMAKE_INSTALL_LIBDIR gpudsp/lib)
set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON) # a wheel cannot hold links
include(GNUInstallDirs)

# NVIDIA's wheels are installed beside ours, unless the environment already sees them elsewhere.
if(NOT DEFINED GPUDSP_PACKAGE_FOLDERS)
    ask_python(seen ${Python_EXECUTABLE}
        "import sys; print(*(each for each in sys.path if each.endswith('-packages')), sep=';')")
    set(GPUDSP_PACKAGE_FOLDERS ../.. ${seen})
endif()
