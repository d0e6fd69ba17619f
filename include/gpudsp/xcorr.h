/*
 * A streaming FX correlator. Each input goes through the critically sampled channelizer
 * of channelizer.h, which gives X_i, and an integration is
 *
 *     V[i,j][k] = mean X_i[k] conj(X_j[k])
 *
 * over `averages` frames, for the baselines (0,0), (0,1) ... (0,N-1), (1,1) ... in that
 * order. Bin k is at k / numchans of the sample rate, in FFT order. Real input gives bins
 * 0 to numchans / 2.
 *
 * Where the stream starts, the frames whose filter would reach back before it are left
 * out: taps_per_channel - 1 of them. The first integration is the mean of so many fewer.
 */
#ifndef GPUDSP_XCORR_H
#define GPUDSP_XCORR_H

#include <gpudsp/stream.h>
#include <stdbool.h>

typedef struct {
    size_t struct_size; /* set by GPUDSP_XCORR_CONFIG_INIT */
    uint32_t ninputs;   /* 2 to 64 */
    uint32_t numchans;  /* 1 to 2^20, with up to 2^26 values in an integration */
    uint64_t averages;  /* frames in an integration, 1 to 2^40 */
    const float* taps;  /* host memory, copied; NULL: a sinc under a Hamming window */
    size_t n_taps;      /* up to 1024 for each channel, and 2^26 in all */
    uint32_t taps_per_channel; /* of the designed taps; 0 means 4 */
    bool channelized; /* the X stage alone: an item is a frame of numchans values */
    bool remove_dc;   /* takes the mean out of each frame's window */
    bool continuum;   /* one bin: the sum of those in the band */
    bool normalize;   /* V[i,j] / sqrt(V[i,i] V[j,j]), or 0 if an input is silent */
    bool shift;       /* ascending frequencies */
    gpudsp_sample_type input_type;
    /* Items that an input may run ahead of its partners, up to 2^29. They wait on the
     * device. 0 means 2^23 samples, or with more than 8 inputs, 2^26 among them. */
    size_t max_skew;
    const double* taps_f64; /* in place of taps */
    gpudsp_output_type output_type;
    uint32_t unused; /* in place of padding, which C would leave unset */
} gpudsp_xcorr_config;

/* clang-format off */
#define GPUDSP_XCORR_CONFIG_INIT                                                       \
    { sizeof(gpudsp_xcorr_config), 0, 0, 0, NULL, 0, 0, false, false, false, false,    \
      false, GPUDSP_CF32, 0, NULL, GPUDSP_OUT_AUTO, 0 }
/* clang-format on */

/*
 * What has been done to an input, for the correlator to undo. All zeros is nothing. At t
 * seconds into the stream, with tau = delay_s + delay_rate t, the input is taken to be
 *
 *     gain exp(j (phase_rad + phase_rate_rad_s t - 2 pi center_freq tau))
 *          s(t - tau - offset_samples / samp_rate)
 */
typedef struct {
    double offset_samples; /* of a buffer, which leaves the carrier alone */
    double delay_s;        /* of a cable or the geometry, which turns it */
    double delay_rate;     /* seconds a second, within +-1e-3 */
    double phase_rad;
    double phase_rate_rad_s;
    double gain; /* of the amplitude; 0 means 1 */
} gpudsp_correction;

/*
 * If any frames are pending, flush gives their integration. delay_samples is
 * (n_taps - 1) / 2, as for the channelizer.
 */
GPUDSP_STREAM_CALLS(xcorr);

/* The values for each of an integration's ninputs (ninputs + 1) / 2 baselines. */
GPUDSP_EXPORT size_t gpudsp_xcorr_bins(const gpudsp_xcorr* x);

/*
 * One for each input, from the next frame on. samp_rate and center_freq are in Hz. Whole
 * samples of delay shift the stream, and the rest is a phase slope in each frame.
 *
 * The stream starts where every input has samples. It starts again so if an input's delay
 * falls by more than 4096 samples at once, and the open integration then ends early.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_xcorr_set_corrections(gpudsp_xcorr* x,
                                                         const gpudsp_correction* each,
                                                         double samp_rate,
                                                         double center_freq);

/* The bins that a continuum sums, in cycles a sample, ends included. At first, all. */
GPUDSP_EXPORT gpudsp_status gpudsp_xcorr_set_band(gpudsp_xcorr* x,
                                                  double low_cycles,
                                                  double high_cycles);

/* The integrations that n_in[i] more items of each input will give. */
GPUDSP_EXPORT size_t gpudsp_xcorr_output_count(const gpudsp_xcorr* x, const size_t* n_in);

/*
 * Takes the n_in[i] items at in[i], up to 2^38, and queues the work. The counts need not
 * be equal. The two arrays are host memory. The items and out are memory of the queue's
 * device, aligned to a sample. out is of output_type, [out_capacity][baselines][bins].
 *
 * If out is too small or overlaps an input, or an input would pass max_skew, fails and
 * leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_xcorr_process(gpudsp_xcorr* x,
                                                 const void* const* in,
                                                 const size_t* n_in,
                                                 void* out,
                                                 size_t out_capacity,
                                                 size_t* n_out);

/* The frames taken since the last integration. */
GPUDSP_EXPORT uint64_t gpudsp_xcorr_pending_frames(const gpudsp_xcorr* x);

#endif
