/* What a splitter kernel is given. Both C and NVRTC compile this. */
#ifndef GD_SPLITTER_ARGUMENTS_H
#define GD_SPLITTER_ARGUMENTS_H

/* A block of the scatter kernel moves so many runs at a time, each so many bytes of a
 * column. */
enum { gd_splitter_threads = 256, gd_scatter_bytes = 1024, gd_scatter_runs = 32 };

/* A port with this column gets zeros. */
enum { gd_silent_column = 0x7fffffff };

typedef struct {
    void* base;
    unsigned ring_items;
    unsigned port;
    int counts; /* it is the port's first, so what clips counts here */
} gd_splitter_target;

typedef struct {
    const void* in;
    void* out; /* gather */
    const unsigned* columns;
    const gd_splitter_target* targets; /* scatter */
    unsigned long long first_frame;    /* scatter */
    unsigned long long* clipped;
    unsigned width;
    unsigned n_ports;
    unsigned n_targets;
    unsigned n_frames;
    unsigned n_runs;             /* scatter */
    int input_type, output_type; /* gpudsp_sample_types, for the CPU */
} gd_splitter_arguments;

#endif
