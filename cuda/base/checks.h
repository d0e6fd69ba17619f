/* Checks of arguments. The caller puts the operation's name before a message. */
#ifndef GD_BASE_CHECKS_H
#define GD_BASE_CHECKS_H

#include <gpudsp/queue.h>
#include <stdbool.h>

gpudsp_status gd_check_streams(gpudsp_sample_type input_type,
                               size_t batch,
                               size_t max_batch,
                               gpudsp_layout layout);

/*
 * Refuses a batch that would take too much memory, when each of its streams keeps `each`
 * samples of history or sums.
 */
gpudsp_status gd_check_kept(const char* name, size_t batch, size_t each);

gpudsp_status gd_check_ninputs(uint32_t ninputs, uint32_t most);

/* NULL taps with a count of 0 are valid: they ask the operation to design its own. */
gpudsp_status gd_check_taps(const float* taps,
                            const double* taps_f64,
                            size_t n_taps,
                            size_t max_taps,
                            gpudsp_tap_type type);

/* The bins of an FFT that lie in a band, ends included. Those below the centre are
 * negative. */
gpudsp_status
gd_band_bins(double low_cycles, double high_cycles, int size, int* low, int* high);

gpudsp_status gd_check_memory(const char* name, const void* memory, size_t alignment);

/* Kernels move a complex sample as one word. The CPU needs only its parts aligned. */
gpudsp_status gd_check_samples(const gpudsp_queue* queue,
                               const char* name,
                               const void* samples,
                               size_t count,
                               gpudsp_sample_type type);

/* A call's input, and the part of its output that it will write. */
gpudsp_status
gd_check_apart(const void* in, size_t in_bytes, const void* out, size_t out_bytes);

#endif
