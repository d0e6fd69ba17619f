// The designed filter. One program has both kernels, so a new rate compiles nothing.
#include "ops/arb_resampler/decimate.cuh"
#include "ops/arb_resampler/interpolate.cuh"
