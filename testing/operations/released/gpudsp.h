/*
 * The public C interface of version 0.1.0, without its comments. Programs were built on
 * this, and cuda/tests/test_compatibility.py holds the library to it. Never edit it.
 */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GPUDSP_OK = 0,
    GPUDSP_INVALID_ARGUMENT = 1,
    GPUDSP_NO_DEVICE = 2,
    GPUDSP_OUT_OF_MEMORY = 3,
    GPUDSP_DEVICE_ERROR = 4
} gpudsp_status;
typedef enum {
    GPUDSP_CF32 = 0,
    GPUDSP_F32 = 1,
    GPUDSP_CI16 = 2,
    GPUDSP_CI8 = 3,
    GPUDSP_CU8 = 4,
    GPUDSP_I16 = 5,
    GPUDSP_I8 = 6
} gpudsp_sample_type;
typedef enum { GPUDSP_REAL_TAPS = 0, GPUDSP_COMPLEX_TAPS = 1 } gpudsp_tap_type;
typedef enum { GPUDSP_SEQUENTIAL = 0, GPUDSP_INTERLEAVED = 1 } gpudsp_layout;
const char* gpudsp_last_error(void);
const char* gpudsp_version(void);

typedef struct gpudsp_queue gpudsp_queue;
gpudsp_status gpudsp_queue_create(const char* device, gpudsp_queue** made);
gpudsp_status gpudsp_queue_wrap(int cuda_device, void* cuda_stream, gpudsp_queue** made);
const char* gpudsp_queue_device(const gpudsp_queue* queue);
gpudsp_status gpudsp_queue_alloc(gpudsp_queue* queue, size_t bytes, void** made);
void gpudsp_queue_free(gpudsp_queue* queue, void* memory);
gpudsp_status gpudsp_queue_upload(gpudsp_queue* queue,
                                  void* to_device,
                                  const void* from_host,
                                  size_t bytes);
gpudsp_status gpudsp_queue_download(gpudsp_queue* queue,
                                    void* to_host,
                                    const void* from_device,
                                    size_t bytes);
gpudsp_status gpudsp_queue_wait(gpudsp_queue* queue);
void gpudsp_queue_destroy(gpudsp_queue* queue);

typedef struct gpudsp_channelizer gpudsp_channelizer;
typedef struct {
    size_t struct_size;
    uint32_t numchans;
    uint32_t decimation;
    const float* taps;
    size_t n_taps;
    double atten;
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    size_t batch;
    gpudsp_layout layout;
} gpudsp_channelizer_config;
#define GPUDSP_CHANNELIZER_CONFIG_INIT   \
    { sizeof(gpudsp_channelizer_config), \
      0,                                 \
      0,                                 \
      NULL,                              \
      0,                                 \
      0.0,                               \
      GPUDSP_CF32,                       \
      GPUDSP_REAL_TAPS,                  \
      0,                                 \
      GPUDSP_SEQUENTIAL }
gpudsp_status gpudsp_channelizer_create(gpudsp_queue* queue,
                                        const gpudsp_channelizer_config* config,
                                        gpudsp_channelizer** made);
size_t gpudsp_channelizer_output_count(const gpudsp_channelizer* c, size_t n_in);
gpudsp_status gpudsp_channelizer_process(gpudsp_channelizer* c,
                                         const void* in,
                                         size_t n_in,
                                         void* out,
                                         size_t out_capacity,
                                         size_t* n_out);
gpudsp_status gpudsp_channelizer_flush(gpudsp_channelizer* c,
                                       void* out,
                                       size_t out_capacity,
                                       size_t* n_out);
gpudsp_status gpudsp_channelizer_reset(gpudsp_channelizer* c);
gpudsp_status gpudsp_channelizer_take_over(gpudsp_channelizer* c,
                                           const gpudsp_channelizer* previous);
const float* gpudsp_channelizer_taps(const gpudsp_channelizer* c, size_t* n_taps);
double gpudsp_channelizer_delay_samples(const gpudsp_channelizer* c);
const char* gpudsp_channelizer_plan(const gpudsp_channelizer* c);
void gpudsp_channelizer_destroy(gpudsp_channelizer* c);

typedef struct gpudsp_delay_estimator gpudsp_delay_estimator;
typedef struct {
    size_t struct_size;
    uint32_t length;
    uint32_t max_lag;
    double false_alarm;
    gpudsp_sample_type input_type;
} gpudsp_delay_estimator_config;
#define GPUDSP_DELAY_ESTIMATOR_CONFIG_INIT \
    { sizeof(gpudsp_delay_estimator_config), 0, 0, 0.0, GPUDSP_CF32 }
typedef struct {
    bool locked;
    double delay_samples;
    double delay_error_samples;
    double phase_rad;
    double gain;
    double coherence;
    double quality;
} gpudsp_delay;
gpudsp_status gpudsp_delay_estimator_create(gpudsp_queue* queue,
                                            const gpudsp_delay_estimator_config* config,
                                            gpudsp_delay_estimator** made);
gpudsp_status gpudsp_delay_estimator_estimate(gpudsp_delay_estimator* e,
                                              const void* reference,
                                              const void* x,
                                              size_t n,
                                              gpudsp_delay* found);
void gpudsp_delay_estimator_destroy(gpudsp_delay_estimator* e);

typedef struct gpudsp_feed_rotation gpudsp_feed_rotation;
typedef enum { GPUDSP_LINEAR_FEED = 0, GPUDSP_CIRCULAR_FEED = 1 } gpudsp_feed_type;
typedef struct {
    size_t struct_size;
    gpudsp_feed_type feed_type;
    gpudsp_sample_type input_type;
} gpudsp_feed_rotation_config;
#define GPUDSP_FEED_ROTATION_CONFIG_INIT \
    { sizeof(gpudsp_feed_rotation_config), GPUDSP_LINEAR_FEED, GPUDSP_CF32 }
gpudsp_status gpudsp_feed_rotation_create(gpudsp_queue* queue,
                                          const gpudsp_feed_rotation_config* config,
                                          gpudsp_feed_rotation** made);
gpudsp_status gpudsp_feed_rotation_process(gpudsp_feed_rotation* r,
                                           const void* const* in,
                                           size_t n,
                                           double angle_rad,
                                           double step_rad,
                                           void* const* out);
gpudsp_status gpudsp_feed_rotation_matrices_f32(gpudsp_feed_rotation* r,
                                                const float* angles_rad,
                                                size_t n,
                                                void* out);
gpudsp_status gpudsp_feed_rotation_matrices_f64(gpudsp_feed_rotation* r,
                                                const double* angles_rad,
                                                size_t n,
                                                void* out);
void gpudsp_feed_rotation_destroy(gpudsp_feed_rotation* r);

typedef struct gpudsp_lag_correlator gpudsp_lag_correlator;
typedef struct {
    size_t struct_size;
    uint32_t ninputs;
    uint32_t length;
    uint32_t max_lag;
    gpudsp_sample_type input_type;
} gpudsp_lag_correlator_config;
#define GPUDSP_LAG_CORRELATOR_CONFIG_INIT \
    { sizeof(gpudsp_lag_correlator_config), 0, 0, 0, GPUDSP_CF32 }
typedef struct {
    double lag_samples;
    double magnitude;
    double phase_rad;
} gpudsp_lag_peak;
gpudsp_status gpudsp_lag_correlator_create(gpudsp_queue* queue,
                                           const gpudsp_lag_correlator_config* config,
                                           gpudsp_lag_correlator** made);
gpudsp_status gpudsp_lag_correlator_set_band(gpudsp_lag_correlator* c,
                                             double low_cycles,
                                             double high_cycles);
gpudsp_status gpudsp_lag_correlator_set_whiten(gpudsp_lag_correlator* c, bool whiten);
size_t gpudsp_lag_correlator_output_count(const gpudsp_lag_correlator* c, size_t n_in);
gpudsp_status gpudsp_lag_correlator_process(gpudsp_lag_correlator* c,
                                            const void* const* in,
                                            size_t n_in,
                                            void* out,
                                            size_t out_capacity,
                                            size_t* n_out);
gpudsp_status gpudsp_lag_correlator_flush(gpudsp_lag_correlator* c,
                                          void* out,
                                          size_t out_capacity,
                                          size_t* n_out);
gpudsp_status gpudsp_lag_correlator_peaks(gpudsp_lag_correlator* c,
                                          const void* out,
                                          size_t n_out,
                                          gpudsp_lag_peak* peaks);
gpudsp_status gpudsp_lag_correlator_reset(gpudsp_lag_correlator* c);
const char* gpudsp_lag_correlator_plan(const gpudsp_lag_correlator* c);
void gpudsp_lag_correlator_destroy(gpudsp_lag_correlator* c);

typedef struct gpudsp_resampler gpudsp_resampler;
typedef enum {
    GPUDSP_ALIGN_STOCK = 0,
    GPUDSP_ALIGN_CAUSAL = 1,
    GPUDSP_ALIGN_CENTERED = 2
} gpudsp_alignment;
typedef struct {
    size_t struct_size;
    uint32_t interpolation, decimation;
    const float* taps;
    size_t n_taps;
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    gpudsp_alignment align;
    size_t batch;
    gpudsp_layout layout;
    double fractional_bw;
} gpudsp_resampler_config;
#define GPUDSP_RESAMPLER_CONFIG_INIT   \
    { sizeof(gpudsp_resampler_config), \
      0,                               \
      0,                               \
      NULL,                            \
      0,                               \
      GPUDSP_CF32,                     \
      GPUDSP_REAL_TAPS,                \
      GPUDSP_ALIGN_STOCK,              \
      0,                               \
      GPUDSP_SEQUENTIAL,               \
      0.0 }
gpudsp_status gpudsp_resampler_create(gpudsp_queue* queue,
                                      const gpudsp_resampler_config* config,
                                      gpudsp_resampler** made);
size_t gpudsp_resampler_output_count(const gpudsp_resampler* r, size_t n_in);
gpudsp_status gpudsp_resampler_process(gpudsp_resampler* r,
                                       const void* in,
                                       size_t n_in,
                                       void* out,
                                       size_t out_capacity,
                                       size_t* n_out);
size_t gpudsp_resampler_flush_count(const gpudsp_resampler* r);
gpudsp_status gpudsp_resampler_flush(gpudsp_resampler* r,
                                     void* out,
                                     size_t out_capacity,
                                     size_t* n_out);
gpudsp_status gpudsp_resampler_reset(gpudsp_resampler* r);
gpudsp_status gpudsp_resampler_take_over(gpudsp_resampler* r,
                                         const gpudsp_resampler* previous);
uint32_t gpudsp_resampler_interpolation(const gpudsp_resampler* r);
uint32_t gpudsp_resampler_decimation(const gpudsp_resampler* r);
const float* gpudsp_resampler_taps(const gpudsp_resampler* r, size_t* n_taps);
double gpudsp_resampler_delay_samples(const gpudsp_resampler* r);
const char* gpudsp_resampler_plan(const gpudsp_resampler* r);
void gpudsp_resampler_destroy(gpudsp_resampler* r);

typedef struct gpudsp_welch gpudsp_welch;
typedef enum {
    GPUDSP_SCALE_DENSITY = 0,
    GPUDSP_SCALE_SPECTRUM = 1,
    GPUDSP_SCALE_RAW = 2
} gpudsp_scaling;
typedef enum {
    GPUDSP_AVERAGE_MEAN = 0,
    GPUDSP_AVERAGE_MAX = 1,
    GPUDSP_AVERAGE_EXPONENTIAL = 2
} gpudsp_averaging;
typedef enum {
    GPUDSP_WELCH_POWER = 0,
    GPUDSP_WELCH_CROSS = 1,
    GPUDSP_WELCH_COHERENCE = 2
} gpudsp_welch_result;
typedef struct {
    size_t struct_size;
    uint32_t nperseg;
    uint32_t noverlap;
    uint32_t nfft;
    uint64_t averages;
    const float* window;
    size_t n_window;
    gpudsp_scaling scaling;
    double samp_rate;
    gpudsp_averaging mode;
    double alpha;
    gpudsp_welch_result result;
    bool detrend;
    bool db;
    bool shift;
    bool two_sided;
    gpudsp_sample_type input_type;
    size_t batch;
    gpudsp_layout layout;
} gpudsp_welch_config;
#define GPUDSP_WELCH_CONFIG_INIT   \
    { sizeof(gpudsp_welch_config), \
      0,                           \
      0,                           \
      0,                           \
      0,                           \
      NULL,                        \
      0,                           \
      GPUDSP_SCALE_DENSITY,        \
      0.0,                         \
      GPUDSP_AVERAGE_MEAN,         \
      0.0,                         \
      GPUDSP_WELCH_POWER,          \
      false,                       \
      false,                       \
      false,                       \
      false,                       \
      GPUDSP_CF32,                 \
      0,                           \
      GPUDSP_SEQUENTIAL }
gpudsp_status gpudsp_welch_create(gpudsp_queue* queue,
                                  const gpudsp_welch_config* config,
                                  gpudsp_welch** made);
size_t gpudsp_welch_bins(const gpudsp_welch* w);
size_t gpudsp_welch_output_count(const gpudsp_welch* w, size_t n_in);
gpudsp_status gpudsp_welch_process(gpudsp_welch* w,
                                   const void* in,
                                   size_t n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out);
gpudsp_status gpudsp_welch_process_pair(gpudsp_welch* w,
                                        const void* x,
                                        const void* y,
                                        size_t n_in,
                                        void* out,
                                        size_t out_capacity,
                                        size_t* n_out);
gpudsp_status gpudsp_welch_set_samp_rate(gpudsp_welch* w, double samp_rate);
uint64_t gpudsp_welch_pending_segments(const gpudsp_welch* w);
gpudsp_status
gpudsp_welch_flush(gpudsp_welch* w, void* out, size_t out_capacity, size_t* n_out);
gpudsp_status gpudsp_welch_reset(gpudsp_welch* w);
const char* gpudsp_welch_plan(const gpudsp_welch* w);
void gpudsp_welch_destroy(gpudsp_welch* w);

typedef struct gpudsp_xcorr gpudsp_xcorr;
typedef struct {
    size_t struct_size;
    uint32_t ninputs;
    uint32_t numchans;
    uint64_t averages;
    const float* taps;
    size_t n_taps;
    uint32_t taps_per_channel;
    bool channelized;
    bool remove_dc;
    bool continuum;
    bool normalize;
    bool shift;
    gpudsp_sample_type input_type;
    size_t max_skew;
} gpudsp_xcorr_config;
#define GPUDSP_XCORR_CONFIG_INIT   \
    { sizeof(gpudsp_xcorr_config), \
      0,                           \
      0,                           \
      0,                           \
      NULL,                        \
      0,                           \
      0,                           \
      false,                       \
      false,                       \
      false,                       \
      false,                       \
      false,                       \
      GPUDSP_CF32,                 \
      0 }
typedef struct {
    double offset_samples;
    double delay_s;
    double delay_rate;
    double phase_rad;
    double phase_rate_rad_s;
    double gain;
} gpudsp_correction;
gpudsp_status gpudsp_xcorr_create(gpudsp_queue* queue,
                                  const gpudsp_xcorr_config* config,
                                  gpudsp_xcorr** made);
size_t gpudsp_xcorr_bins(const gpudsp_xcorr* x);
gpudsp_status gpudsp_xcorr_set_corrections(gpudsp_xcorr* x,
                                           const gpudsp_correction* each,
                                           double samp_rate,
                                           double center_freq);
gpudsp_status
gpudsp_xcorr_set_band(gpudsp_xcorr* x, double low_cycles, double high_cycles);
size_t gpudsp_xcorr_output_count(const gpudsp_xcorr* x, const size_t* n_in);
gpudsp_status gpudsp_xcorr_process(gpudsp_xcorr* x,
                                   const void* const* in,
                                   const size_t* n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out);
uint64_t gpudsp_xcorr_pending_frames(const gpudsp_xcorr* x);
gpudsp_status
gpudsp_xcorr_flush(gpudsp_xcorr* x, void* out, size_t out_capacity, size_t* n_out);
gpudsp_status gpudsp_xcorr_reset(gpudsp_xcorr* x);
double gpudsp_xcorr_delay_samples(const gpudsp_xcorr* x);
const char* gpudsp_xcorr_plan(const gpudsp_xcorr* x);
void gpudsp_xcorr_destroy(gpudsp_xcorr* x);
