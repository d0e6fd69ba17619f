#include "dsp/filter_bank.h"

#include "base/checks.h"
#include "base/integers.h"

gpudsp_status gd_check_bank(gd_bank_config c)
{
    enum { max_channels = 1 << 20, max_taps = 1 << 27, max_batch = 1 << 20 };
    if (c.numchans < 1 || c.numchans > max_channels)
        return GD_REFUSE("numchans is %u; use 1 to %d", c.numchans, max_channels);
    if (c.hop > c.numchans)
        return GD_REFUSE(
            "%s is %u; use 1 to numchans (%u)", c.hop_name, c.hop, c.numchans);
    GD_TRY(gd_check_streams(c.input_type, c.batch, max_batch, c.layout));
    GD_TRY(gd_check_taps(c.taps, c.taps_f64, c.n_taps, max_taps, c.tap_type));
    if (c.n_taps == 0 && c.tap_type != GPUDSP_REAL_TAPS)
        return GD_REFUSE(
            "taps is NULL; give taps, or leave tap_type 0 for designed ones");
    return GPUDSP_OK;
}

/* Each of an SM's four partitions has 512 registers for each lane, and holds whole warps.
 * The smallest card's SM holds 32 warps. */
int gd_blocks_for_registers(int threads, int registers)
{
    const int warps = GD_MIN(4 * (512 / registers), 32);
    return registers > 255 ? 0 : warps / GD_DIVIDE_UP(threads, 32);
}

int gd_place_transforms(gd_fft_layout* layout,
                        const gpudsp_internal_limits* limits,
                        long long transforms,
                        int writer_step,
                        int extra_bytes)
{
    const int point_bytes = gd_fft_point_bytes(layout);
    const long long max_pitch =
        (limits->shared_bytes_per_block - extra_bytes) / point_bytes / transforms;
    if (max_pitch < gd_fft_least_pitch(layout))
        return 0;
    gd_fft_pad(layout, writer_step, (int)max_pitch);
    return (int)(transforms * layout->pitch * point_bytes) + extra_bytes;
}

gpudsp_status
gd_bank_history_create(gd_pool* pool, size_t batch, size_t bytes, gd_bank_history* made)
{
    *made = (gd_bank_history){ .batch = batch, .bytes = bytes };
    GD_TRY(gd_alloc(pool, batch * bytes, &made->now));
    return gd_alloc(pool, batch * bytes, &made->next);
}

void gd_bank_history_advance(gd_bank_history* h)
{
    void* old = h->now;
    h->now = h->next;
    h->next = old;
}

gpudsp_status gd_bank_history_copy(gpudsp_queue* queue,
                                   gd_bank_history* to,
                                   const gd_bank_history* from,
                                   size_t bytes)
{
    for (size_t end = 1; end <= to->batch; end++)
        GD_TRY(gpudsp_internal_copy(queue,
                                    (char*)to->now + end * to->bytes - bytes,
                                    (const char*)from->now + end * from->bytes - bytes,
                                    bytes));
    return GPUDSP_OK;
}
