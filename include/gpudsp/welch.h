/*
 * Streaming Welch spectra. Segment s is nperseg samples from s (nperseg - noverlap) on,
 * less what `detrend` removes, times the window w, and padded with zeros to nfft. With X
 * its forward FFT, a spectrum is
 *
 *     scale * mean |X[k]|^2
 *
 * over `averages` segments. Bin k is at k / nfft of the sample rate, in FFT order. Real
 * input gives bins 0 to nfft / 2, doubled but for DC and Nyquist. These are the numbers
 * of SciPy's welch, csd and coherence.
 */
#ifndef GPUDSP_WELCH_H
#define GPUDSP_WELCH_H

#include <gpudsp/stream.h>
#include <stdbool.h>

typedef enum {
    GPUDSP_SCALE_DENSITY = 0,  /* 1 / (samp_rate sum(w^2)): power per hertz */
    GPUDSP_SCALE_SPECTRUM = 1, /* 1 / sum(w)^2: a unit tone on a bin reads 1 */
    GPUDSP_SCALE_RAW = 2       /* 1 */
} gpudsp_scaling;

/* Max and exponential go on from one spectrum to the next, over every segment since the
 * reset. The others take each spectrum's own segments. */
typedef enum {
    GPUDSP_AVERAGE_MEAN = 0,
    GPUDSP_AVERAGE_MAX = 1,
    GPUDSP_AVERAGE_EXPONENTIAL = 2, /* a mean with weights (1 - alpha)^age in segments */
    /* Over SciPy's bias, so that noise reads as in a mean. It keeps each segment's
     * products, and those of a spectrum of the whole batch may number up to 2^32. */
    GPUDSP_AVERAGE_MEDIAN = 3,
    /* No power, but its spectral kurtosis: 1 for Gaussian noise, near 0 for a carrier,
     * and above 1 for pulses. It is NaN for silence, or for a single segment. */
    GPUDSP_AVERAGE_KURTOSIS = 4
} gpudsp_averaging;

/* false and true are the first two. */
typedef enum {
    GPUDSP_DETREND_NONE = 0,
    GPUDSP_DETREND_CONSTANT = 1, /* each segment's mean */
    GPUDSP_DETREND_LINEAR = 2    /* its least-squares line */
} gpudsp_detrend;

typedef enum {
    GPUDSP_WINDOW_REAL = 0,
    GPUDSP_WINDOW_COMPLEX = 1, /* two numbers a value, for complex input; w^2 is |w|^2 */
    GPUDSP_WINDOW_BOXCAR = 2   /* all ones, and no values are given */
} gpudsp_window_type;

typedef enum {
    GPUDSP_WELCH_POWER = 0,    /* of one input; real */
    GPUDSP_WELCH_CROSS = 1,    /* conj(X) Y in place of |X|^2; complex */
    GPUDSP_WELCH_COHERENCE = 2 /* |cross|^2 over the two powers; real */
} gpudsp_welch_result;

typedef struct {
    size_t struct_size;  /* set by GPUDSP_WELCH_CONFIG_INIT */
    uint32_t nperseg;    /* 1 to 2^30 */
    uint32_t noverlap;   /* under nperseg */
    uint32_t nfft;       /* nperseg to 2^30; 0 means nperseg */
    uint64_t averages;   /* segments from one spectrum to the next, 1 to 2^40 */
    const float* window; /* host memory, copied; NULL: periodic Hann */
    size_t n_window;     /* nperseg, or 0 with no window */
    gpudsp_scaling scaling;
    double samp_rate; /* in Hz, for a density; 0 means 1 */
    gpudsp_averaging mode;
    double alpha; /* above 0 and up to 1; 0 means 0.1 */
    gpudsp_welch_result result;
    uint8_t detrend; /* a gpudsp_detrend */
    bool db;         /* 10 log10 of a power, from -300 up, or -3000 in double */
    bool shift;      /* ascending frequencies, for two sides */
    bool two_sided;  /* for real input too */
    gpudsp_sample_type input_type;
    size_t batch; /* independent streams, up to 2^24; 0 means 1 */
    gpudsp_layout layout;
    unsigned : 32;                  /* so that no later field lies in the tail padding */
    const double* window_f64;       /* in place of window */
    gpudsp_output_type output_type; /* floats or doubles */
    gpudsp_window_type window_type;
} gpudsp_welch_config;

/* clang-format off */
#define GPUDSP_WELCH_CONFIG_INIT                                                       \
    { sizeof(gpudsp_welch_config), 0, 0, 0, 0, NULL, 0, GPUDSP_SCALE_DENSITY, 0.0,     \
      GPUDSP_AVERAGE_MEAN, 0.0, GPUDSP_WELCH_POWER, false, false, false, false,        \
      GPUDSP_CF32, 0, GPUDSP_SEQUENTIAL, NULL, GPUDSP_OUT_AUTO, GPUDSP_WINDOW_REAL }
/* clang-format on */

/*
 * If any segments are pending, flush gives their spectrum. reset also forgets what max
 * and exponential hold. delay_samples is (nperseg - 1) / 2, from a segment's end to its
 * middle.
 */
GPUDSP_STREAM_CALLS(welch);

/* The values in a spectrum. */
GPUDSP_EXPORT size_t gpudsp_welch_bins(const gpudsp_welch* w);

/* The spectra that the next n_in samples will give. Counts are for each stream. */
GPUDSP_EXPORT size_t gpudsp_welch_output_count(const gpudsp_welch* w, size_t n_in);

/*
 * Takes all n_in samples, up to 2^38, and queues the work. in and out are memory of the
 * queue's device, aligned to a sample.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity][bins]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch][bins]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_welch_process(gpudsp_welch* w,
                                                 const void* in,
                                                 size_t n_in,
                                                 void* out,
                                                 size_t out_capacity,
                                                 size_t* n_out);

/* The same for a cross spectrum or a coherence. x and y are alike in type and layout. */
GPUDSP_EXPORT gpudsp_status gpudsp_welch_process_pair(gpudsp_welch* w,
                                                      const void* x,
                                                      const void* y,
                                                      size_t n_in,
                                                      void* out,
                                                      size_t out_capacity,
                                                      size_t* n_out);

/* For the densities of later calls. */
GPUDSP_EXPORT gpudsp_status gpudsp_welch_set_samp_rate(gpudsp_welch* w, double samp_rate);

/* The segments taken since the last spectrum. */
GPUDSP_EXPORT uint64_t gpudsp_welch_pending_segments(const gpudsp_welch* w);

/*
 * The kurtosis of Gaussian noise falls below *low, or above *high, in that share of a
 * config's bins: half on each side. Its averages must be worth 30 independent segments.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_welch_kurtosis_thresholds(const gpudsp_welch_config* config,
                                 double false_alarm_rate,
                                 double* low,
                                 double* high);

#endif
