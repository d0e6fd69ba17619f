// For kernels that belong to no stream: the types that gd_typed_program chose, or with
// none, complex floats.
#pragma once

#ifndef INPUT_FORMAT
#define INPUT_FORMAT format::cf32
#define OUTPUT_FORMAT format::cf32
#endif

#include "base/store.cuh"

using given = INPUT_FORMAT;
