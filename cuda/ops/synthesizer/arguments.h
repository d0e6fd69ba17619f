/* What a synthesizer kernel is given. Both C and NVRTC compile this. */
#ifndef GD_SYNTHESIZER_ARGUMENTS_H
#define GD_SYNTHESIZER_ARGUMENTS_H

/* A block of split.cu's filter kernel has this many threads, in rows of one warp. */
enum { gd_synthesizer_filter_threads = 256, gd_synthesizer_strip_threads = 32 };

typedef struct {
    const void* in;
    void* out;
    unsigned long long* clipped;
    const void* taps; /* with a frame of zeros before them, and zeros after */
    const void* twiddles;
    void* scratch;       /* split.cu's transformed frames */
    const void* history; /* [stream][depth - 1][channel] converted, the newest last */
    void* next_history;  /* where to leave the next call's; NULL for nowhere */

    long long n_frames;
    long long out_pitch; /* samples from one stream's output to the next's */
    int rotation;        /* the column that output 0 is made from */
    int n_history;       /* how many frames of the history are real */
    unsigned n_streams;

    unsigned tiles_per_stretch; /* sliding.cu */

    /* split.cu's piece: piece_frames frames of each of piece_streams streams. */
    long long first_frame;
    unsigned first_stream;
    unsigned piece_streams;
    unsigned piece_frames;
    unsigned row_width;      /* runs in a row of the filter kernel's table */
    unsigned blocks_per_set; /* of the streams that share its blocks */
} gd_synthesizer_arguments;

#endif
