// The X stage alone, on frames that come channelized.
#include "xcorr/x_stage.cuh"
