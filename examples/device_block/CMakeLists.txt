# A module of its own, built on an installed gr-gpudsp.
cmake_minimum_required(VERSION 3.18)
project(mean_power LANGUAGES C CXX)

set(ENABLE_TESTING OFF CACHE BOOL "") # or GNU Radio's package asks for Boost.Test
set(ENABLE_PYTHON OFF CACHE BOOL "")
find_package(gnuradio-gpudsp REQUIRED)

add_executable(mean_power mean_power.cc)
target_link_libraries(mean_power gnuradio::gnuradio-gpudsp)

# Without nvcc, the block runs on the CPU.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The driver compiles its PTX for newer cards")
    enable_language(CUDA)
    add_library(kernel STATIC kernel.cu)
    target_link_libraries(mean_power kernel)
    target_compile_definitions(mean_power PRIVATE HAS_KERNEL)
endif()
