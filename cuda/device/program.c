#include "device/kernel.h"

#include "base/integers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void gd_define(gd_program* program, const char* name, const char* format, ...)
{
    char value[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);

    const size_t used = strlen(program->constants);
    snprintf(program->constants + used,
             sizeof program->constants - used,
             "#define %s %s\n",
             name,
             value);
}

void gd_define_all(gd_program* program, const gd_constant* constants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gd_define(program, constants[i].name, "%d", constants[i].value);
}

gpudsp_status gd_launch_threads(gpudsp_queue* queue,
                                const gd_kernel* kernel,
                                size_t threads,
                                const void* arguments)
{
    return gd_kernel_launch(
        queue, kernel, GD_DIVIDE_UP(threads, (size_t)kernel->threads), arguments);
}

gpudsp_status gd_launch_or_run(gpudsp_queue* queue,
                               const gd_kernel* kernel,
                               size_t blocks,
                               gd_job job,
                               const void* arguments,
                               size_t bytes)
{
    if (blocks == 0)
        return GPUDSP_OK;
    return queue->limits ? gd_kernel_launch(queue, kernel, blocks, arguments)
                         : queue->backend->run(queue, job, arguments, bytes);
}

gpudsp_status gpudsp_internal_compile(const char* path, int arch)
{
    return gd_program_compile(&(gd_program){ .path = path }, arch);
}
