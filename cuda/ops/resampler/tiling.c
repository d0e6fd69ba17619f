#include "ops/resampler/tiling.h"

#include "base/error.h"
#include "base/integers.h"

enum {
    warp = 32,
    word_bytes = 4,
    pack_words = 4,       /* the widest access */
    bank_words = 32,      /* one of each bank */
    max_passes = 1024,    /* limits the rounding error of their float sum */
    other_registers = 36, /* beside taps, sums and samples */
    reserved_bytes = 1024 /* of shared memory, by the driver for each block */
};

/* The most values, of a power of two, that divide `count` and move in one access. */
static int widest(int count, int words) { return (int)gd_gcd(count, pack_words / words); }

static int64_t band_start(const gd_resampler_shape* shape,
                          const gd_tiling* t,
                          int64_t group,
                          int variant)
{
    return (gd_window_start(shape, group * t->outputs) + variant) / t->vector * t->vector;
}

int64_t gd_band_samples(const gd_resampler_shape* shape, int outputs, int vector)
{
    const int64_t spread = (outputs - 1) * (int64_t)shape->down;
    const bool one_group = outputs == shape->up;
    return (one_group ? spread / shape->up : GD_DIVIDE_UP(spread, shape->up)) +
           shape->branch_taps + vector - 1;
}

int gd_patch_corner(const gd_resampler_shape* shape, const gd_tiling* t, int thread)
{
    const int splits = t->row_lanes * t->column_lanes, lanes = splits * t->groups;
    const int lane = thread / t->streams % lanes, slot = thread / t->streams / lanes;
    return (slot * t->run + lane % splits / t->column_lanes * t->rows) * t->pitch +
           (int)band_start(shape, t, lane / splits, 0) +
           lane % t->column_lanes * t->columns;
}

/* Cuts `count` into the fewest parts of at most `most`, and gives the size of a part. */
static int even_part(int count, int most)
{
    const int parts = GD_DIVIDE_UP(count, most);
    return GD_DIVIDE_UP(count, parts);
}

static bool cover_band(const gd_resampler_shape* shape, gd_tiling* t)
{
    const int band = (int)gd_band_samples(shape, t->outputs, t->vector);
    const bool folded = t->rows > 1;
    const int across = GD_DIVIDE_UP(folded ? shape->down : band, t->columns);
    const int down = folded ? GD_DIVIDE_UP(GD_DIVIDE_UP(band, shape->down), t->rows) : 1;
    const int most = GD_MIN(t->max_splits, t->max_threads / t->streams);
    t->column_lanes = even_part(across, most);
    t->column_passes = GD_DIVIDE_UP(across, t->column_lanes);
    t->row_lanes = even_part(down, most / t->column_lanes);
    t->row_passes = GD_DIVIDE_UP(down, t->row_lanes);
    return (int64_t)t->row_passes * t->column_passes <= max_passes;
}

static void share_out_threads(const gd_resampler_shape* shape, gd_tiling* t)
{
    const int per_group = t->streams * t->row_lanes * t->column_lanes;
    const int all_groups = GD_DIVIDE_UP(shape->up, t->outputs);
    t->groups = even_part(all_groups, t->max_threads / per_group);
    t->slabs = GD_DIVIDE_UP(all_groups, t->groups);
    t->slots = t->max_threads / (per_group * t->groups);
    t->threads = GD_ROUND_UP(per_group * t->groups * t->slots, warp);
}

static bool lay_out_tile(const gd_resampler_shape* shape, int most_samples, gd_tiling* t)
{
    const int words = gd_input_words(shape), down = shape->down;
    const int64_t spread = GD_DIVIDE_UP((t->groups - 1LL) * t->outputs * down, shape->up);
    int64_t width = GD_ROUND_UP(spread, t->vector) + t->column_lanes * t->columns;
    const bool rows_touch = width >= down && down % t->vector == 0;
    t->copy_vector = t->streams > 1 ? 1 : widest(rows_touch ? pack_words : down, words);

    /* Leave room for the copy to start early, at an aligned address, and for a band to
     * start one vector later because of that. */
    const int granule = GD_MAX(t->vector, t->copy_vector);
    const int slack =
        t->copy_vector == 1 ? 0 : granule - (shape->up == t->outputs) * t->vector;
    const int rows = gd_tile_periods(t) + t->row_lanes * t->rows - 1;
    width = GD_ROUND_UP((rows_touch ? (rows - 1LL) * down : 0) + width + slack, granule);
    t->strips = rows_touch ? 1 : rows;
    if (width * t->strips * t->streams > most_samples)
        return false;

    t->strip_samples = (int)width;
    t->pitch = rows_touch ? down : t->strip_samples;
    t->tile_samples = GD_ROUND_UP(t->strips * t->strip_samples * t->streams, pack_words);
    t->strip_lanes = (rows_touch ? t->threads : warp) / t->streams;
    while (!rows_touch && t->strip_lanes > 1 &&
           t->strip_lanes * t->copy_vector >= 2 * t->strip_samples)
        t->strip_lanes /= 2;
    return true;
}

/*
 * Neighbouring threads store the partial sums of one group's patches, so pad each patch's
 * sums to start in another bank.
 */
static void lay_out_partial_sums(const gd_resampler_shape* shape, gd_tiling* t)
{
    const int words = gd_sum_words(shape), outputs = gd_slab_outputs(shape, t);
    t->sum_vector = t->streams > 1 ? 1 : widest((int)gd_gcd(t->outputs, outputs), words);
    const int banks = bank_words / words;
    int offset = banks;
    for (int apart = 1; apart < t->row_lanes * t->column_lanes; apart *= 2)
        offset = GD_MAX(offset / 2, GD_MIN(t->sum_vector * t->streams, banks));
    t->split_pitch =
        GD_ROUND_UP(gd_tile_periods(t) * outputs * t->streams, banks) + offset % banks;
}

bool gd_tiling_derive(const gd_resampler_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_tiling* t)
{
    const int sample_bytes = gd_input_words(shape) * word_bytes,
              room = limits->shared_bytes_per_block;
    t->vector = t->streams > 1 ? 1 : widest(t->columns, gd_input_words(shape));
    if (!cover_band(shape, t))
        return false;
    share_out_threads(shape, t);
    /* The kernel numbers a tile's samples and outputs in 30 bits. */
    const int64_t rows = gd_tile_periods(t) + t->row_lanes * t->rows + t->threads;
    if (rows * GD_MAX(shape->up, shape->down) >= 1 << 30 ||
        !lay_out_tile(shape, room / sample_bytes, t))
        return false;
    lay_out_partial_sums(shape, t);

    const int sum_words = gd_sum_words(shape);
    t->shared_bytes = t->tile_samples * sample_bytes + t->row_lanes * t->column_lanes *
                                                           t->split_pitch * sum_words *
                                                           word_bytes;
    const int registers = gd_patch_words(shape, t) + t->outputs * t->run * sum_words +
                          GD_MIN(t->columns * gd_input_words(shape), 16) +
                          other_registers;
    /* Each quarter of an SM has 16384 registers, and holds whole warps. */
    const int warps = 4 * GD_MIN(16384 / warp / GD_ROUND_UP(registers, 8), 8);
    t->blocks = GD_MIN(warps / (t->threads / warp),
                       (room + reserved_bytes) / (t->shared_bytes + reserved_bytes));
    return t->blocks > 0 && t->shared_bytes <= room && registers <= 255;
}

static int floats_in_pack(const gd_resampler_shape* shape)
{
    return pack_words / gd_words(shape, 1);
}

/* The table is [variant][slab][pass][pack][lane][taps of the pack]. */
static void fill_patch(const gd_resampler_filter* filter,
                       const gd_tiling* t,
                       int64_t group,
                       int variant,
                       int64_t corner,
                       gd_reals table,
                       size_t first_pack)
{
    const gd_resampler_shape* shape = &filter->shape;
    const int floats = gd_branch_floats(shape), pack_floats = floats_in_pack(shape);
    const int lanes = t->row_lanes * t->column_lanes * t->groups;
    for (int i = 0; i < t->rows * t->columns * t->outputs; i++) {
        const int column = i / t->outputs % t->columns, row = i / t->outputs / t->columns;
        const int64_t tap =
            gd_branch_tap(shape,
                          group * t->outputs + i % t->outputs,
                          band_start(shape, t, group, variant) - variant + corner +
                              (int64_t)row * shape->down + column);
        /* A patch may stick out past the end of a row. Those samples are the next row's,
         * and another patch has their taps. */
        const bool overhangs =
            t->rows > 1 && corner % shape->down + column >= shape->down;
        const int place =
            i * floats / pack_floats * lanes * pack_floats + i * floats % pack_floats;
        for (int part = 0; tap >= 0 && !overhangs && part < floats; part++)
            gd_set_real(table,
                        first_pack + (size_t)(place + part),
                        gd_real_at(filter->branches, (size_t)(tap + part)));
    }
}

gpudsp_status gd_tiling_taps(gd_pool* pool,
                             const gd_resampler_filter* filter,
                             const gd_tiling* t,
                             gd_reals* made,
                             size_t* floats)
{
    const gd_resampler_shape* shape = &filter->shape;
    const int splits = t->row_lanes * t->column_lanes, lanes = splits * t->groups;
    const int patch_floats = gd_patch_floats(shape, t),
              pack_floats = floats_in_pack(shape);
    const size_t pass_floats = (size_t)(GD_ROUND_UP(patch_floats, pack_floats) * lanes);
    const int64_t slabs = (int64_t)GD_MIN(t->vector, t->copy_vector) * t->slabs;
    *floats = (size_t)slabs * (size_t)gd_tile_passes(t) * pass_floats;
    GD_TRY(gd_new_reals(pool, *floats, shape->streams.in_double, made));

    size_t first = 0;
    for (int64_t slab = 0; slab < slabs; slab++) {
        for (int pass = 0; pass < gd_tile_passes(t); pass++, first += pass_floats) {
            for (int lane = 0; lane < lanes; lane++) {
                const int64_t row = (pass / t->column_passes * t->row_lanes +
                                     lane % splits / t->column_lanes) *
                                    (int64_t)t->rows;
                const int64_t column =
                    (pass % t->column_passes * t->column_lanes + lane % t->column_lanes) *
                    (int64_t)t->columns;
                if (t->rows == 1 || column < shape->down)
                    fill_patch(filter,
                               t,
                               slab % t->slabs * t->groups + lane / splits,
                               (int)(slab / t->slabs),
                               row * shape->down + column,
                               *made,
                               first + (size_t)(lane * pack_floats));
            }
        }
    }
    return GPUDSP_OK;
}
