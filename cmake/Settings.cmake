# What the whole module and the core, built alone, have in common.
include_guard()

set(GPUDSP_VERSION 0.1.0)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

option(GPUDSP_WERROR "Treat compiler warnings as errors" "$ENV{GPUDSP_WERROR}")
set(GPUDSP_WARNINGS -Wall -Wextra -Wno-unused-parameter)
if(GPUDSP_WERROR)
    list(APPEND GPUDSP_WARNINGS -Werror)
endif()

# What a Python prints for CODE, or nothing if that fails. -E undoes pip's isolation of a
# build, which would hide what is installed.
function(ask_python result python code)
    execute_process(COMMAND ${python} -E -c "${code}"
        OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(${result} "${answer}" PARENT_SCOPE)
endfunction()
