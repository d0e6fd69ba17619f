/* One bank at work: its tables and scratch, and the cutting of a call into pieces. */
#ifndef GD_TUNER_BANK_H
#define GD_TUNER_BANK_H

#include "ops/tuner/plan.h"

typedef struct gd_bank_gpu gd_bank_gpu;
typedef struct gd_bank_cpu gd_bank_cpu;

typedef struct {
    gpudsp_queue* queue;
    const gd_tuner_shape* whole;
    const gd_band* bands;
    gd_bank_plan plan;
    gd_bank_arguments fixed; /* what is the same in every piece */
    uint64_t weighed_for;    /* the tuning whose weights it holds, or 0 */
    gd_bank_gpu* gpu;        /* one of these two */
    gd_bank_cpu* cpu;
} gd_bank;

/* The caller has set the fields up to the plan. */
gpudsp_status gd_bank_open(gd_pool* pool, gd_pool* setup, gd_bank* bank);

/* Fills `fixed` with the filters and the scratch that every device needs. */
gpudsp_status gd_bank_make_tables(gd_pool* pool, gd_pool* setup, gd_bank* bank);
GD_IN_DOUBLE_TOO(gd_bank_make_tables);

/* The words of arguments.h's `wanted` for this bank. The CPU has none. */
size_t gd_bank_mask_words(const gd_bank* bank);
void gd_bank_mark_bins(const gd_bank* bank, const gd_oscillator* each, unsigned* mask);

/* Makes call->n_frames frames, from that one of the stream on. `call` also has the input,
 * the oscillators, `wanted` and the output. Each tuning has a number of its own, from 1.
 * The first frame begins a burst, and `travel` is the tuning's gd_travel_of. */
gpudsp_status gd_bank_process(gd_bank* bank,
                              const gd_bank_arguments* call,
                              const gd_oscillators* travel,
                              uint64_t first_frame,
                              uint64_t tuning);

/* Each device makes a piece's frames, and keeps the history once a call's are made. */
gpudsp_status gd_bank_gpu_open(gd_pool* pool, gd_bank* bank);
gpudsp_status gd_bank_gpu_piece(const gd_bank* bank, const gd_bank_arguments* piece);
gpudsp_status gd_bank_gpu_keep_history(const gd_bank* bank, const gd_input* input);
gpudsp_status gd_bank_cpu_open(gd_pool* pool, gd_bank* bank);
gpudsp_status gd_bank_cpu_piece(const gd_bank* bank, const gd_bank_arguments* piece);
gpudsp_status gd_bank_cpu_keep_history(const gd_bank* bank, const gd_input* input);
GD_IN_DOUBLE_TOO(gd_bank_cpu_open);
GD_IN_DOUBLE_TOO(gd_bank_cpu_piece);
GD_IN_DOUBLE_TOO(gd_bank_cpu_keep_history);

#endif
