"""The benchmarks behind `gpudsp bench`."""
