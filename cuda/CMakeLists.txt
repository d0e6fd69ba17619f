# libgpudsp, the C core. It builds alone too: cmake -S cuda -B build-core
cmake_minimum_required(VERSION 3.18)
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/Settings.cmake)
project(libgpudsp VERSION ${GPUDSP_VERSION} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(top ${CMAKE_CURRENT_SOURCE_DIR}/..)

option(GPUDSP_CUDA "Use a GPU where the machine that runs this build has one" ON)

find_package(Threads REQUIRED)
find_package(PkgConfig)
find_package(Volk)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(FFTWF IMPORTED_TARGET fftw3f>=3.3.6 fftw3>=3.3.6)
endif()
if(NOT FFTWF_FOUND OR NOT Volk_FOUND)
    message(FATAL_ERROR "gpudsp: the build needs pkg-config, and the development files of FFTW "
        "and VOLK. What is missing is named above. On Debian or Ubuntu, install pkg-config, "
        "libfftw3-dev and libvolk-dev, which is libvolk2-dev on Debian 12 and Ubuntu 22.04.")
endif()
find_library(FFTWF_THREADS fftw3f_threads HINTS ${FFTWF_LIBRARY_DIRS} REQUIRED)
find_library(FFTW_THREADS fftw3_threads HINTS ${FFTWF_LIBRARY_DIRS} REQUIRED)

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    *.cu *.cuh arguments.h)
add_custom_command(OUTPUT kernel_sources.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_sources}"
        -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.c -P ${top}/cmake/EmbedKernels.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${kernel_sources} ${top}/cmake/EmbedKernels.cmake
    VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c dsp/*.c ops/*.c stream/*.c)
file(GLOB device_sources CONFIGURE_DEPENDS device/*.c)
list(FILTER device_sources EXCLUDE REGEX "/no_cuda[.]c$")
add_library(gpudsp SHARED ${sources} ${device_sources})

# Each *.real.c is compiled again, in double precision. base/reals.h says more.
set(real_sources ${sources})
list(FILTER real_sources INCLUDE REGEX "[.]real[.]c$")
foreach(source ${real_sources})
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    file(CONFIGURE OUTPUT double/${name} CONTENT "#define GD_IN_DOUBLE\n#include <@name@>\n" @ONLY)
    target_sources(gpudsp PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/double/${name})
endforeach()

if(GPUDSP_CUDA)
    include(${top}/cmake/CudaPlaces.cmake)
    file(GLOB nvidia_sources CONFIGURE_DEPENDS device/nvidia/*.c)
    target_sources(gpudsp PRIVATE ${nvidia_sources} ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.c)
    target_include_directories(gpudsp PRIVATE device/nvidia/api)
    set(user_of_settings device/nvidia/toolkit.c)
else()
    set(why_no_cuda "it was built with GPUDSP_CUDA=OFF; build gpudsp again without that")
    message(WARNING "gpudsp: this build is CPU-only: ${why_no_cuda}.")
    file(CONFIGURE OUTPUT why_no_cuda.h CONTENT "#define WHY_NO_CUDA \"@why_no_cuda@\"\n" @ONLY)
    target_sources(gpudsp PRIVATE device/no_cuda.c)
    set(user_of_settings device/no_cuda.c)
endif()
# Only this file sees the build folder, so ccache can share the others between builds.
set_property(SOURCE ${user_of_settings} PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

set_target_properties(gpudsp PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_definitions(gpudsp PRIVATE _GNU_SOURCE GPUDSP_VERSION="${PROJECT_VERSION}")
target_compile_options(gpudsp PRIVATE ${GPUDSP_WARNINGS})
# FFTW calls our lock for as long as the process lives, so dlclose must not unload it.
target_link_options(gpudsp PRIVATE LINKER:-z,nodelete)
target_include_directories(gpudsp PUBLIC
    $<BUILD_INTERFACE:${top}/include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gpudsp PRIVATE
    Volk::volk ${FFTWF_THREADS} ${FFTW_THREADS} PkgConfig::FFTWF
    Threads::Threads ${CMAKE_DL_LIBS} m)

install(TARGETS gpudsp EXPORT gpudsp)
if(SKBUILD) # a wheel is for Python, and has no headers
    return()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gpudsp)
install(DIRECTORY ${top}/include/gpudsp TYPE INCLUDE)
install(EXPORT gpudsp NAMESPACE gpudsp:: FILE gpudspConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gpudspConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpudspConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${top}/cmake/gpudsp.pc.in gpudsp.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/gpudsp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
