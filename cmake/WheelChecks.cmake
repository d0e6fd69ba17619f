# Stops pip from building blocks that its environment could not import.

string(CONCAT cure
    "Make one with `${PYTHON_EXECUTABLE} -m venv --system-site-packages DIR`, and use its pip. "
    "For `import gpudsp` without the blocks, set GPUDSP_BLOCKS=0.")

# pip hides PYTHONPATH from us, so a GNU Radio that relies on it gets the benefit of the doubt.
ask_python(found_by_its_own ${PYTHON_EXECUTABLE} "import gnuradio.gr; print(1)")
if(found_by_its_own AND NOT prefix_seen_by_pip)
    message(FATAL_ERROR "gpudsp: ${Python_EXECUTABLE} cannot import GNU Radio, which pip cannot "
        "install. The blocks need an environment that sees GNU Radio. ${cure}")
endif()

set(print_abi "import sysconfig; print(sysconfig.get_config_var('SOABI'))")
ask_python(pip_abi ${Python_EXECUTABLE} "${print_abi}")
ask_python(gnuradio_abi ${PYTHON_EXECUTABLE} "${print_abi}")
if(NOT pip_abi STREQUAL gnuradio_abi)
    message(FATAL_ERROR "gpudsp: pip's Python is ${pip_abi}, but GNU Radio's is ${gnuradio_abi}. "
        "The blocks need an environment of GNU Radio's Python. ${cure}")
endif()
