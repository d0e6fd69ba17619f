file(GLOB sources CONFIGURE_DEPENDS blocks/*.yml)
list(TRANSFORM sources REPLACE ".*/(.*)\\.yml" "${CMAKE_CURRENT_BINARY_DIR}/gpudsp_\\1.block.yml"
    OUTPUT_VARIABLE definitions)

if(SKBUILD)
    set(python_flags -E) # undoes pip's isolation of the build, which would hide PyYAML
endif()
add_custom_command(OUTPUT ${definitions}
    COMMAND ${PYTHON_EXECUTABLE} ${python_flags} ${CMAKE_CURRENT_SOURCE_DIR}/join.py ${sources}
    DEPENDS join.py shared.yml ${sources}
    COMMENT "Joining the block definitions for GRC"
    VERBATIM)
add_custom_target(grc_blocks ALL DEPENDS ${definitions})

install(FILES ${definitions} gpudsp_raw_bytes.block.yml
    DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks)
