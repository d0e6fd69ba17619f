/* What the channelizer and its inverse, the synthesizer, have in common on the host. */
#ifndef GD_DSP_FILTER_BANK_H
#define GD_DSP_FILTER_BANK_H

#include "dsp/fft/layout.h"

/* The fields of either config that are checked alike. */
typedef struct {
    uint32_t numchans, hop;
    const char* hop_name;
    const float* taps;
    const double* taps_f64;
    size_t n_taps, batch;
    gpudsp_tap_type tap_type;
    gpudsp_sample_type input_type;
    gpudsp_layout layout;
} gd_bank_config;

/* HOP is the config's name for the samples from one frame to the next. */
#define GD_BANK_CONFIG(c, HOP)          \
    ((gd_bank_config){ (c)->numchans,   \
                       (c)->HOP,        \
                       #HOP,            \
                       (c)->taps,       \
                       (c)->taps_f64,   \
                       (c)->n_taps,     \
                       (c)->batch,      \
                       (c)->tap_type,   \
                       (c)->input_type, \
                       (c)->layout })

gpudsp_status gd_check_bank(gd_bank_config config);

/* The blocks that an SM has registers for. 0 if a thread cannot have so many. */
int gd_blocks_for_registers(int threads, int registers);

/*
 * Pads the layout, as gd_fft_pad does, so that so many transforms fit in shared memory
 * beside extra_bytes. Gives the bytes of both, or 0 if they do not fit.
 */
int gd_place_transforms(gd_fft_layout* layout,
                        const gpudsp_internal_limits* limits,
                        long long transforms,
                        int writer_step,
                        int extra_bytes);

/* Each stream's history on a GPU. A call reads `now`, and writes all of `next`. */
typedef struct {
    void *now, *next;
    size_t batch, bytes; /* of each stream, with the newest last */
} gd_bank_history;

gpudsp_status
gd_bank_history_create(gd_pool* pool, size_t batch, size_t bytes, gd_bank_history* made);
void gd_bank_history_advance(gd_bank_history* h);
/* Copies the newest so many bytes of each stream. */
gpudsp_status gd_bank_history_copy(gpudsp_queue* queue,
                                   gd_bank_history* to,
                                   const gd_bank_history* from,
                                   size_t bytes);

#endif
