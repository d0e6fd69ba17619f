// The X stage alone, on frames that come channelized.
#include "ops/xcorr/x_stage.cuh"
