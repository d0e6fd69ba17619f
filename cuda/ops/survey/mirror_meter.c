/* Copies a few frames out of each interval, and transforms them with a channelizer. */
#include "base/integers.h"
#include "device/kernel.h"
#include "device/pool.h"
#include "internal/survey.h"
#include "ops/survey/arguments.h"

#include <gpudsp/channelizer.h>
#include <math.h>

enum { most_bins = 1 << 20, frames = gd_bursts * gd_burst_frames };

struct gpudsp_internal_mirror_meter {
    gd_pool pool;
    gd_kernel kernel;
    gpudsp_channelizer* transform;
    size_t bins, channels, sample_bytes;
    double bin_scale;  /* from the spans' bins to those, which may be fewer */
    uint64_t period;   /* samples from one burst to the next */
    uint64_t position; /* samples so far */
    gd_bin_run* host_runs;
    void *samples, *frames, *runs;
};

static void destroy_transform(void* transform) { gpudsp_channelizer_destroy(transform); }

/* Its taps are a Hann window, scaled so that a frame's bins add up to its power. */
static gpudsp_status open_transform(gpudsp_internal_mirror_meter* m,
                                    gpudsp_sample_type input_type)
{
    float* taps;
    GD_NEW(taps, m->bins);
    const double bins = (double)m->bins;
    for (size_t i = 0; i < m->bins; i++)
        taps[i] = (float)(pow(sin(M_PI * (double)i / bins), 2) / bins / sqrt(0.375));
    gpudsp_channelizer_config config = GPUDSP_CHANNELIZER_CONFIG_INIT;
    config.numchans = (uint32_t)m->bins;
    config.taps = taps;
    config.n_taps = m->bins;
    config.input_type = input_type;
    const gpudsp_status status =
        gpudsp_channelizer_create(m->pool.queue, &config, &m->transform);
    free(taps);
    GD_TRY(status);
    return gd_own(&m->pool, m->transform, destroy_transform);
}

static gpudsp_status open_meter(gpudsp_internal_mirror_meter* m,
                                gpudsp_sample_type input_type)
{
    const gd_program program = { .path = "ops/survey/mirror_meter.cu" };
    if (m->pool.queue->limits)
        GD_TRY(gd_kernel_load(m->pool.queue, &program, "measure_mirrors", &m->kernel));
    GD_TRY(open_transform(m, input_type));
    GD_POOL_NEW(&m->pool, m->host_runs, m->channels);
    GD_TRY(gd_alloc(&m->pool, m->channels * sizeof(gd_bin_run), &m->runs));
    GD_TRY(gd_alloc(&m->pool, frames * m->bins * m->sample_bytes, &m->samples));
    return gd_alloc(&m->pool, frames * m->bins * 2 * sizeof(float), &m->frames);
}

gpudsp_status gpudsp_internal_mirror_meter_create(gpudsp_queue* queue,
                                                  gpudsp_sample_type input_type,
                                                  int bins,
                                                  uint64_t interval_samples,
                                                  size_t n_channels,
                                                  gpudsp_internal_mirror_meter** made)
{
    gpudsp_internal_mirror_meter* m;
    GD_NEW(m, 1);
    *m = (gpudsp_internal_mirror_meter){
        .pool.queue = queue,
        .kernel.threads = gd_mirror_threads,
        .bins = (size_t)GD_MIN(bins, most_bins),
        .channels = n_channels,
        .sample_bytes = gpudsp_internal_sample_bytes(input_type),
        .bin_scale = fmin((double)most_bins / bins, 1),
        .period = interval_samples / gd_bursts,
    };
    const gpudsp_status status = open_meter(m, input_type);
    if (status != GPUDSP_OK) {
        gpudsp_internal_mirror_meter_destroy(m);
        m = NULL;
    }
    *made = m;
    return status;
}

static gd_bin_run run_of(double centre, double width)
{
    if (isnan(centre))
        return (gd_bin_run){ 0 };
    const double low = centre - width / 2 + 0.5, high = low + width;
    const double first = floor(low), end = ceil(high);
    return (gd_bin_run){ .first = (int)first,
                         .count = (int)(end - first),
                         .first_share = (float)(fmin(first + 1, high) - low),
                         .last_share = (float)(high - (end - 1)) };
}

gpudsp_status gpudsp_internal_mirror_meter_restart(gpudsp_internal_mirror_meter* m,
                                                   const gpudsp_internal_bin_span* spans)
{
    m->position = 0;
    for (size_t i = 0; i < m->channels; i++)
        m->host_runs[i] =
            run_of(spans[i].centre * m->bin_scale, spans[i].width * m->bin_scale);
    GD_TRY(gpudsp_queue_upload(
        m->pool.queue, m->runs, m->host_runs, m->channels * sizeof(gd_bin_run)));
    return gpudsp_queue_wait(m->pool.queue);
}

static void measure_on_cpu(const void* arguments)
{
    const gd_mirror_arguments* a = arguments;
    for (unsigned channel = 0; channel < a->channels; channel++)
        a->out[channel] = gd_unmirrored_power(a, channel);
}

static gpudsp_status measure(gpudsp_internal_mirror_meter* m, float* out)
{
    size_t n_out;
    GD_TRY(gpudsp_channelizer_process(
        m->transform, m->samples, frames * m->bins, m->frames, frames, &n_out));
    gpudsp_queue* queue = m->pool.queue;
    const gd_mirror_arguments a = { .frames = gd_job_address(queue, m->frames),
                                    .runs = gd_job_address(queue, m->runs),
                                    .out = gd_job_address(queue, out),
                                    .bins = (unsigned)m->bins,
                                    .channels = (unsigned)m->channels };
    const size_t blocks = GD_DIVIDE_UP(m->channels, gd_mirror_threads);
    return gd_launch_or_run(queue, &m->kernel, blocks, measure_on_cpu, &a, sizeof a);
}

gpudsp_status gpudsp_internal_mirror_meter_process(gpudsp_internal_mirror_meter* m,
                                                   const void* in,
                                                   size_t n_in,
                                                   void* out,
                                                   size_t* n_out)
{
    const uint64_t first = m->position, end = first + n_in;
    const uint64_t length = gd_burst_frames * m->bins;
    m->position = end;
    *n_out = 0;
    for (uint64_t burst = first / m->period; burst * m->period < end; burst++) {
        const uint64_t start = burst * m->period, from = GD_MAX(start, first),
                       to = GD_MIN(start + length, end);
        if (from >= to)
            continue;
        const uint64_t place = burst % gd_bursts * length + from - start;
        GD_TRY(gpudsp_internal_copy(m->pool.queue,
                                    (char*)m->samples + place * m->sample_bytes,
                                    (const char*)in + (from - first) * m->sample_bytes,
                                    (to - from) * m->sample_bytes));
        if (place + (to - from) == gd_bursts * length)
            GD_TRY(measure(m, (float*)out + (*n_out)++ * m->channels));
    }
    return GPUDSP_OK;
}

void gpudsp_internal_mirror_meter_destroy(gpudsp_internal_mirror_meter* m)
{
    if (m)
        gd_pool_free(&m->pool);
    free(m);
}
