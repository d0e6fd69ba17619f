# Script: removes what this build last installed under PREFIX.
cmake_minimum_required(VERSION 3.18)

if(NOT EXISTS ${CMAKE_BINARY_DIR}/install_manifest.txt)
    message(FATAL_ERROR "gpudsp: this build has installed nothing. "
        "Uninstall from the build folder that you installed from.")
endif()
file(STRINGS ${CMAKE_BINARY_DIR}/install_manifest.txt files ENCODING UTF-8)

foreach(file IN LISTS files)
    set(file "$ENV{DESTDIR}${file}")
    message(STATUS "Removing: ${file}")
    file(REMOVE "${file}")
    if(EXISTS "${file}" OR IS_SYMLINK "${file}")
        message(FATAL_ERROR "gpudsp: ${file} cannot be removed. Run this with sudo.")
    endif()

    # An empty gpudsp would still import, so folders go too if they are ours and empty.
    get_filename_component(folder "${file}" DIRECTORY)
    if(file MATCHES "/gpudsp/.*\\.py$")
        file(REMOVE_RECURSE "${folder}/__pycache__")
    endif()
    while(TRUE)
        file(RELATIVE_PATH within_prefix "$ENV{DESTDIR}${PREFIX}" "${folder}")
        file(GLOB contents "${folder}/*")
        if(contents OR NOT within_prefix MATCHES "gnuradio|gpudsp")
            break()
        endif()
        execute_process(COMMAND rmdir "${folder}" ERROR_QUIET)
        get_filename_component(folder "${folder}" DIRECTORY)
    endwhile()
endforeach()
