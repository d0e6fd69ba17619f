/* What the merger's kernels are given. Both C and NVRTC compile this. */
#ifndef GD_MERGER_ARGUMENTS_H
#define GD_MERGER_ARGUMENTS_H

/* A block of the join kernel writes so many bytes of each of so many inputs. */
enum { gd_merger_threads = 256, gd_join_bytes = 1024, gd_join_inputs = 32 };

/* The inputs' addresses change with every call, so they travel in the arguments. */
enum { gd_inputs_in_a_launch = 3 * gd_join_inputs };

typedef struct {
    const void* in[gd_inputs_in_a_launch];
    void* out; /* the place of the first of these inputs in the first frame */
    unsigned long long n_frames;
    unsigned n_inputs;
    unsigned out_pitch;
    int input_type; /* a gpudsp_sample_type, for the CPU */
} gd_join_arguments;

typedef struct {
    const void* in;
    void* out;
    /* Each channel's first input, and then for each input the next of its channel. A list
     * ends with -1. */
    const int* lists;
    unsigned long long n_frames;
    unsigned n_inputs;
    unsigned width;
    int input_type; /* a gpudsp_sample_type, for the CPU */
} gd_spread_arguments;

#endif
