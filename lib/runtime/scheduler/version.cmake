# This folder rests on how the scheduler of GNU Radio 3.10 happens to work. block_runner.cc makes
# the same check when a block is made.
if(NOT Gnuradio_VERSION MATCHES "^3\\.10(\\.|$)")
    message(FATAL_ERROR "gpudsp: this is GNU Radio ${Gnuradio_VERSION}, and gpudsp's blocks know "
        "only the scheduler of 3.10; use GNU Radio 3.10")
endif()
