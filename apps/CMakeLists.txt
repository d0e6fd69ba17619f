set(launcher_python ${PYTHON_EXECUTABLE}) # GNU Radio's, which may not be the one on PATH
configure_file(gpudsp.in gpudsp @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gpudsp TYPE BIN)
