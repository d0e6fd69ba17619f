/* What a channelizer kernel is given. Both C and NVRTC compile this. */
#ifndef GD_CHANNELIZER_ARGUMENTS_H
#define GD_CHANNELIZER_ARGUMENTS_H

typedef struct {
    const void* in;
    void* out;
    unsigned long long* clipped;
    const void* taps;            /* padded to whole branches, then reversed */
    const void* twiddles;        /* of the FFT beside the filter */
    const void* column_twiddles; /* split plan: of its second level */
    const void* turns;           /* and between the two */
    const void* history;         /* [stream][padded taps - 1] samples, the newest last */
    void* next_history;          /* where to leave the next call's; NULL for nowhere */

    long long n_in;
    long long n_frames;
    long long out_pitch; /* samples from one stream's output to the next's */
    long long start;     /* where in the input frame 0's window starts; mostly negative */
    int rotation;        /* the FFT input that the sample at `start` feeds */
    int n_history;       /* how much of the history is real */
    unsigned n_streams;

    unsigned n_sets; /* sets of streams that share a block, in the call or piece */
    unsigned resident_blocks; /* how many the card runs at once */
    unsigned blocks_ahead;    /* block b prefetches for block b + this */
    unsigned tiles_per_run;   /* sliding plan */

    /* The piece of a plan that is not fused: piece_frames frames of piece_streams. */
    long long first_frame;
    unsigned first_stream;
    unsigned piece_streams;
    unsigned piece_frames;
    void* waiting;          /* its frames between kernels: a scratch, or the output */
    long long stream_pitch; /* in complex points */
} gd_channelizer_arguments;

#endif
