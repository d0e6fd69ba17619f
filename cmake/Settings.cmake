# What the whole module and the core, built alone, have in common.
include_guard()

set(GPUDSP_VERSION 0.1.0)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

option(GPUDSP_WERROR "Treat compiler warnings as errors" OFF)
set(GPUDSP_WARNINGS -Wall -Wextra -Wno-unused-parameter)
if(GPUDSP_WERROR)
    list(APPEND GPUDSP_WARNINGS -Werror)
endif()
