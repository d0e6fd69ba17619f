# Where `cmake --install` puts things: by default, where GNU Radio already looks.

set(grc_search_path "")
if(EXISTS ${GR_PREFSDIR}/grc.conf)
    file(STRINGS ${GR_PREFSDIR}/grc.conf setting REGEX "^global_blocks_path")
    string(REGEX MATCHALL "/[^:]+" grc_search_path "${setting}")
endif()

# /usr belongs to the distribution, so keep to /usr/local if its GNU Radio looks there too.
if(GPUDSP_PREFIX_IS_OPEN AND CMAKE_INSTALL_PREFIX STREQUAL "/usr/local"
   AND NOT (gnuradio_prefix STREQUAL "/usr"
            AND "/usr/local/share/gnuradio/grc/blocks" IN_LIST grc_search_path))
    set_property(CACHE CMAKE_INSTALL_PREFIX PROPERTY VALUE ${gnuradio_prefix})
endif()
unset(GPUDSP_PREFIX_IS_OPEN CACHE)
include(GNUInstallDirs)
message(STATUS "gpudsp: for GNU Radio ${Gnuradio_VERSION} in ${gnuradio_prefix}, "
    "to be installed in ${CMAKE_INSTALL_PREFIX}")

if(ENABLE_PYTHON)
    ask_python(python_search_path ${PYTHON_EXECUTABLE}
        "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=';')")
    if(gnuradio_bindings)
        get_filename_component(beside_gnuradio ${gnuradio_bindings}/../../.. ABSOLUTE)
        list(PREPEND python_search_path ${beside_gnuradio})
    endif()

    # GNU Radio's own guess at GR_PYTHON_DIR is not always a folder that Python searches.
    if(NOT DEFINED CACHE{GR_PYTHON_DIR})
        foreach(folder IN LISTS python_search_path)
            file(RELATIVE_PATH within_prefix ${CMAKE_INSTALL_PREFIX} ${folder})
            if(within_prefix MATCHES "^lib")
                set(GR_PYTHON_DIR ${within_prefix})
                break()
            endif()
        endforeach()
    endif()
    get_filename_component(full_python_dir ${GR_PYTHON_DIR} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH GPUDSP_PACKAGE_FOLDERS ${CMAKE_INSTALL_FULL_LIBDIR} ${full_python_dir})
endif()

# Ends an installation in a prefix of the user's own by saying what to set.
function(explain_search_paths)
    if(NOT ENABLE_PYTHON)
        return()
    endif()
    if(NOT full_python_dir IN_LIST python_search_path)
        install(CODE "message(STATUS [[For Python, add ${full_python_dir} to PYTHONPATH]])")
    endif()
    set(blocks ${CMAKE_INSTALL_FULL_DATADIR}/gnuradio/grc/blocks)
    if(NOT blocks IN_LIST grc_search_path AND NOT CMAKE_INSTALL_PREFIX STREQUAL gnuradio_prefix)
        install(CODE "message(STATUS [[For GRC, add ${blocks} to GRC_BLOCKS_PATH]])")
    endif()
endfunction()
