/* The direct sum on the CPU, for each type of number. cpu_sum.h is its source. */
#include "base/integers.h"
#include "base/vectors.h"
#include "ops/convolver/paths.h"

#include <string.h>

/* A tile of outputs, a stage of taps and their samples stay in the L1 cache. */
enum { tile = 1024, stage = 512, vector_bytes = 32, most_vectors = 8 };

/* So that each version of a function with GD_WIDEST_VECTORS has its own copy. */
#define INLINED static inline __attribute__((always_inline))

#define PART float
#define NAMED(name) name##_of_floats
#include "ops/convolver/cpu_sum.h"

#define PART double
#define NAMED(name) name##_of_doubles
#include "ops/convolver/cpu_sum.h"

#define PART long double
#define NAMED(name) name##_of_long_doubles
#include "ops/convolver/cpu_sum.h"

#define PART uint64_t
#define NAMED(name) name##_of_integers
#include "ops/convolver/cpu_sum.h"

gd_job gd_convolver_cpu_direct(gpudsp_internal_number number)
{
    switch (number) {
    case GPUDSP_NUMBER_FLOAT32:
        return sum_of_floats;
    case GPUDSP_NUMBER_FLOAT64:
        return sum_of_doubles;
    case GPUDSP_NUMBER_LONGDOUBLE:
        return sum_of_long_doubles;
    default:
        return sum_of_integers;
    }
}
