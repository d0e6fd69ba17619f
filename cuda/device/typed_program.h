/* The program of a kernel that belongs to no stream, and includes base/typed.cuh. */
#ifndef GD_DEVICE_TYPED_PROGRAM_H
#define GD_DEVICE_TYPED_PROGRAM_H

#include "base/samples.h"
#include "device/kernel.h"

static inline gd_program gd_typed_program(const char* path,
                                          gpudsp_sample_type input_type,
                                          gpudsp_sample_type output_type)
{
    gd_program program = { .path = path };
    if (input_type == GPUDSP_CF32 && output_type == GPUDSP_CF32)
        return program;
    gd_define(&program, "INPUT_FORMAT", "format::%s", gd_sample_name(input_type));
    gd_define(&program, "OUTPUT_FORMAT", "format::%s", gd_sample_name(output_type));
    if (gd_in_double(input_type, output_type))
        gd_define(&program, "IN_DOUBLE", "1");
    return program;
}

#endif
