#include "ops/splitter/cpu.h"

#include "base/integers.h"
#include "base/samples.h"
#include "ops/splitter/arguments.h"

#include <string.h>

enum { frames_in_cache = 64, widest_sample = 16 };

static _Alignas(widest_sample) const char silence[widest_sample];

/* Where `bytes` is a constant, each memcpy compiles to one move. */
static inline void
move(const char* from, size_t from_step, size_t n, size_t bytes, char* to, size_t to_step)
{
    for (size_t i = 0; i < n; i++)
        memcpy(to + i * to_step, from + i * from_step, bytes);
}

/* Stores up to frames_in_cache of a port's samples, `stride` samples apart. */
static void store_run(const gd_splitter_arguments* a,
                      size_t port,
                      size_t first,
                      size_t n,
                      char* to,
                      size_t stride,
                      unsigned long long* clipped)
{
    const gpudsp_sample_type input_type = (gpudsp_sample_type)a->input_type,
                             output_type = (gpudsp_sample_type)a->output_type;
    const size_t bytes = gpudsp_internal_sample_bytes(input_type);
    const bool is_silent = a->columns[port] == gd_silent_column;
    const char* from =
        is_silent ? silence
                  : (const char*)a->in + (first * a->width + a->columns[port]) * bytes;
    const size_t step = is_silent ? 0 : a->width * bytes;
    if (input_type != output_type) {
        gd_real values[2 * frames_in_cache] = { 0 };
        if (!is_silent)
            gd_samples_to_real(input_type, from, a->width, n, values);
        gd_samples_from_real(output_type, values, n, to, stride, clipped);
    } else if (bytes == 1) {
        move(from, step, n, 1, to, stride);
    } else if (bytes == 2) {
        move(from, step, n, 2, to, stride * 2);
    } else if (bytes == 4) {
        move(from, step, n, 4, to, stride * 4);
    } else if (bytes == 8) {
        move(from, step, n, 8, to, stride * 8);
    } else {
        move(from, step, n, 16, to, stride * 16);
    }
}

void gd_splitter_gather(const void* arguments)
{
    const gd_splitter_arguments* a = arguments;
    const size_t bytes = gpudsp_internal_sample_bytes((gpudsp_sample_type)a->output_type);
    for (size_t first = 0; first < a->n_frames; first += frames_in_cache)
        for (size_t port = 0; port < a->n_ports; port++)
            store_run(a,
                      port,
                      first,
                      GD_MIN(a->n_frames - first, frames_in_cache),
                      (char*)a->out + (first * a->n_ports + port) * bytes,
                      a->n_ports,
                      a->clipped);
}

void gd_splitter_scatter(const void* arguments)
{
    const gd_splitter_arguments* a = arguments;
    const size_t bytes = gpudsp_internal_sample_bytes((gpudsp_sample_type)a->output_type);
    for (size_t first = 0; first < a->n_frames; first += frames_in_cache) {
        const size_t n = GD_MIN(a->n_frames - first, frames_in_cache);
        for (size_t t = 0; t < a->n_targets; t++) {
            const gd_splitter_target target = a->targets[t];
            unsigned long long* clipped =
                a->clipped && target.counts ? a->clipped + target.port : NULL;
            const size_t at = (a->first_frame + first) % target.ring_items;
            const size_t before_end = GD_MIN(n, target.ring_items - at);
            store_run(a,
                      target.port,
                      first,
                      before_end,
                      (char*)target.base + at * bytes,
                      1,
                      clipped);
            if (before_end < n)
                store_run(a,
                          target.port,
                          first + before_end,
                          n - before_end,
                          target.base,
                          1,
                          clipped);
        }
    }
}
