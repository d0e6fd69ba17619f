# The package that needs no GNU Radio. It needs the target gpudsp, and GR_PYTHON_DIR.

# Installs a package of python/, and in it a target that links to our libraries.
function(install_python_package folder target)
    set(destination ${GR_PYTHON_DIR}/${folder})
    install(DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../${folder}/ DESTINATION ${destination}
        FILES_MATCHING PATTERN *.py
        REGEX "/(bindings|__pycache__)$" EXCLUDE)

    # The target finds our libraries from where it is installed, with no ldconfig.
    get_filename_component(full_path ${destination} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_libraries ${full_path} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
    install(TARGETS ${target} DESTINATION ${destination})
endfunction()

# _c.py loads this library. It brings in libgpudsp, and holds the text of its headers.
set(top ${CMAKE_CURRENT_SOURCE_DIR}/../..)
file(GLOB headers CONFIGURE_DEPENDS ${top}/include/gpudsp/*.h ${top}/cuda/internal/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(bytes "")
foreach(header IN LISTS headers)
    file(READ ${header} more HEX)
    string(APPEND bytes ${more})
endforeach()
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT headers.c CONTENT "#include <gpudsp/types.h>
const char* const gpudsp_headers = (const char[]){ ${bytes}0 };
const char* (*const gpudsp_keeps_the_link)(void) = gpudsp_version;\n")

add_library(gpudsp-python MODULE ${CMAKE_CURRENT_BINARY_DIR}/headers.c)
target_link_libraries(gpudsp-python PRIVATE gpudsp)
install_python_package(gpudsp gpudsp-python)
