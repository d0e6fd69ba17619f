/* Kernels: embedded CUDA source, compiled for a shape when an object is created. */
#ifndef GD_DEVICE_KERNEL_H
#define GD_DEVICE_KERNEL_H

#include "device/pool.h"

/* Every .cu and .cuh file and every arguments.h, by its path under cuda/. */
typedef struct {
    const char* path;
    const char* text;
} gd_source;
extern const gd_source gd_sources[];
extern const size_t gd_source_count;

typedef struct {
    const char* path;
    char constants[2048]; /* #define lines, which go before the source */
} gd_program;

/* Adds "#define name value". Values are our own numbers and names, never a user's text.
 */
void gd_define(gd_program* program, const char* name, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct {
    const char* name;
    int value;
} gd_constant;

void gd_define_all(gd_program* program, const gd_constant* constants, size_t count);

typedef struct {
    void* function; /* loaded until the process ends */
    int threads;
    int shared_bytes;
    int cluster_blocks;  /* as in its __cluster_dims__, or 0 */
    int resident_blocks; /* how many the whole card runs at once */
} gd_kernel;

/*
 * Blocks start in order. Where each prefetches the input of a later one into L2, that one
 * is so many further on. A whole card's worth is too far, since lines leave L2 before
 * they are read: the correlator's F stage took an H100 9% longer.
 */
static inline unsigned gd_blocks_ahead(const gd_kernel* kernel)
{
    return (unsigned)kernel->resident_blocks / 2;
}

/* Leaves the program's CUBIN in the disk cache. Needs NVRTC, but no GPU. */
gpudsp_status gd_program_compile(const gd_program* program, int arch);

/* The caller sets threads and shared_bytes first. */
gpudsp_status gd_kernel_load(gpudsp_queue* queue,
                             const gd_program* program,
                             const char* entry,
                             gd_kernel* kernel);

/* Every kernel takes one struct, by value, and starts with await_earlier_kernels(). */
gpudsp_status gd_kernel_launch(gpudsp_queue* queue,
                               const gd_kernel* kernel,
                               size_t blocks,
                               const void* arguments);

/* The same, with enough blocks for so many threads. */
gpudsp_status gd_launch_threads(gpudsp_queue* queue,
                                const gd_kernel* kernel,
                                size_t threads,
                                const void* arguments);

/*
 * Launches the kernel on a GPU. On any other device, runs a CPU function that takes the
 * same arguments. Does nothing if there are no blocks.
 */
gpudsp_status gd_launch_or_run(gpudsp_queue* queue,
                               const gd_kernel* kernel,
                               size_t blocks,
                               gd_job job,
                               const void* arguments,
                               size_t bytes);

/* The products that an SM makes. Only the data-centre cards have more than a few. */
static inline int gd_doubles_per_cycle(int arch)
{
    return arch == 80 ? 32 : arch == 90 || arch == 100 ? 64 : 2;
}

#endif
