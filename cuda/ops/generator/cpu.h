/* The generator's kernel on the CPU. It takes a gd_generator_arguments. */
#ifndef GD_GENERATOR_CPU_H
#define GD_GENERATOR_CPU_H

#include "base/reals.h"

#define gd_generate GD_REAL(gd_generate)

void gd_generate(const void* arguments);

#endif
