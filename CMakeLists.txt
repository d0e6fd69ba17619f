cmake_minimum_required(VERSION 3.18)
include(cmake/Settings.cmake)
project(gr-gpudsp VERSION ${GPUDSP_VERSION} LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include(GNUInstallDirs)

# We have no use for Boost.Test, which GNU Radio's package would otherwise ask for.
set(ENABLE_TESTING OFF CACHE BOOL "" FORCE)
set(CMAKE_POLICY_DEFAULT_CMP0148 OLD) # that package also needs FindPythonInterp
find_package(Gnuradio 3.10 REQUIRED)

add_subdirectory(cuda)
add_subdirectory(lib)
if(ENABLE_PYTHON)
    add_subdirectory(python)
    add_subdirectory(apps)
    add_subdirectory(grc)
endif()

install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/gpudsp
    PATTERN __pycache__ EXCLUDE)
