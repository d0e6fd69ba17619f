"""Stand-ins for hardware: CUDA and a radio."""
