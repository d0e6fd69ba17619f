#include "ops/tuner/tunings.h"

#include <string.h>

enum { most_cells = 1 << 24, live_tunings = 4 };

typedef struct gd_upload_mark {
    gpudsp_queue* queue;
    gpudsp_internal_event* event; /* NULL on the CPU */
} gd_upload_mark;

static size_t tuning_bytes(const gd_tunings* t)
{
    size_t bytes = sizeof(gd_oscillator) * (size_t)t->shape->tuners;
    for (int i = 0; i < t->shape->n_banks; i++)
        bytes += sizeof(unsigned) * gd_bank_mask_words(&t->banks[i]);
    return bytes;
}

/* Makes spares of the tunings from there to the end of their list. */
static void drop_all(gd_tunings* t, gd_tuning* first)
{
    gd_tuning** end = &t->spares;
    while (*end)
        end = &(*end)->next;
    *end = first;
}

static void destroy_mark(void* given)
{
    gd_upload_mark* mark = given;
    gpudsp_internal_event_destroy(mark->queue, mark->event);
    free(mark);
}

static gpudsp_status add_spare(gd_tunings* t)
{
    gd_tuning* added;
    char* host;
    GD_POOL_NEW(t->pool, added, 1);
    GD_POOL_NEW(t->pool, host, tuning_bytes(t));
    added->host = (gd_oscillator*)host;
    GD_TRY(gd_alloc(t->pool, tuning_bytes(t), (void**)&added->device));
    GD_NEW(added->uploaded, 1);
    GD_TRY(gd_own(t->pool, added->uploaded, destroy_mark));
    gpudsp_queue* queue = added->uploaded->queue = t->pool->queue;
    if (queue->backend->event_create)
        GD_TRY(gpudsp_internal_event_create(queue, false, &added->uploaded->event));
    drop_all(t, added);
    return GPUDSP_OK;
}

/* The wait is for an upload of some retunes ago, which is nearly always done. */
static gpudsp_status take_spare(gd_tunings* t, gd_tuning** made)
{
    GD_TRY(t->spares ? GPUDSP_OK : add_spare(t));
    const gd_upload_mark* mark = t->spares->uploaded;
    if (mark->event && t->spares->number)
        GD_TRY(gpudsp_internal_event_wait(mark->queue, mark->event));
    *made = t->spares;
    t->spares = t->spares->next;
    (*made)->next = NULL;
    return GPUDSP_OK;
}

static void drop_oldest(gd_tunings* t)
{
    gd_tuning* oldest = t->oldest;
    t->oldest = oldest->next;
    oldest->next = NULL;
    drop_all(t, oldest);
}

static gpudsp_status upload(gd_tunings* t, gd_tuning* tuning)
{
    unsigned* mask = (unsigned*)(tuning->host + t->shape->tuners);
    for (int i = 0; i < t->shape->n_banks; mask += gd_bank_mask_words(&t->banks[i++]))
        gd_bank_mark_bins(&t->banks[i], tuning->host, mask);
    tuning->number = ++t->count;
    gpudsp_queue* queue = t->pool->queue;
    GD_TRY(gpudsp_queue_upload(queue, tuning->device, tuning->host, tuning_bytes(t)));
    gpudsp_internal_event* event = tuning->uploaded->event;
    return event ? gpudsp_internal_event_record(queue, event) : GPUDSP_OK;
}

static gd_oscillators on_host(const gd_tunings* t,
                              const gd_doppler_table* table,
                              const gd_tuning* tuning,
                              uint64_t position)
{
    gd_oscillators o = table->host;
    o.each = tuning->host;
    o.position = position;
    o.use_first_turn = tuning->use_first_turn;
    o.sample_s = 1 / t->shape->samp_rate;
    /* In this order, a clock in Unix time loses nothing. */
    o.time_s = (tuning->time_s - table->first_time_s) +
               (double)(int64_t)(position - tuning->timed_sample) * o.sample_s;
    return o;
}

gd_oscillators
gd_oscillators_of(const gd_tunings* t, const gd_tuning* tuning, uint64_t position)
{
    gd_oscillators o = on_host(t, t->table, tuning, position);
    o.each = gd_job_address(t->pool->queue, tuning->device);
    o.times_s = gd_job_address(t->pool->queue, t->table->device.times_s);
    o.cells = gd_job_address(t->pool->queue, t->table->device.cells);
    return o;
}

gd_oscillators gd_travel_of(const gd_tunings* t, const gd_tuning* tuning)
{
    gd_oscillators o = on_host(t, t->table, tuning, tuning->first_sample);
    o.cells = t->table->travel;
    o.columns = 1;
    return o;
}

static uint64_t phase_at(const gd_oscillators* o, int tuner, double fraction)
{
    return gd_steady_phase(o, tuner, 0) +
           gd_wrapped(gd_doppler_at(o, tuner, fraction).turns);
}

/*
 * Sets the phases of a tuning whose steps and clock are set, so that they go on from
 * `before`, a fraction of a sample after its position. With no `before`, they start
 * there.
 */
static void set_phases(const gd_tunings* t,
                       const gd_doppler_table* table,
                       gd_tuning* tuning,
                       const gd_oscillators* before,
                       double fraction)
{
    const gd_tuning new_stream = { .host = tuning->host };
    const gd_oscillators first = on_host(t, table, &new_stream, 0);
    tuning->use_first_turn = false;
    const gd_oscillators now = on_host(t, table, tuning, before ? before->position : 0);
    const uint64_t twice_delay = t->shape->n_taps ? t->shape->n_taps - 1 : 0;
    for (int i = 0; i < t->shape->tuners; i++) {
        gd_oscillator* own = &tuning->host[i];
        const uint64_t start = (uint64_t)((int64_t)own->step / 2) * twice_delay;
        own->turn = 0;
        own->first_turn = start - phase_at(&first, i, 0);
        own->turn = (before ? phase_at(before, i, fraction) : start) -
                    phase_at(&now, i, fraction);
    }
}

/* Half a turn is taken as a little less, so that its sign is not lost. */
static uint64_t step_for(double hz, double samp_rate)
{
    const long double step = ldexpl((long double)hz / samp_rate, 64);
    return rintl(step) < 0x1p63L ? (uint64_t)llrintl(step) : INT64_MAX;
}

gpudsp_status gd_tunings_add(gd_tunings* t,
                             uint64_t sample,
                             const double* freqs_hz,
                             const double* time_s)
{
    gd_tuning **place = &t->oldest, *made;
    while ((*place)->next)
        place = &(*place)->next;
    gd_tuning* newest = *place;
    GD_TRY(take_spare(t, &made));
    made->first_sample = sample;
    made->first_frame = gd_frames_before(t->shape, sample);
    made->timed_sample = time_s ? sample : newest->timed_sample;
    made->time_s = time_s ? *time_s : newest->time_s;
    for (int i = 0; i < t->shape->tuners; i++)
        made->host[i] =
            !freqs_hz ? newest->host[i]
            : isnan(freqs_hz[i])
                ? (gd_oscillator){ .is_on = false }
                : (gd_oscillator){ .step = step_for(freqs_hz[i], t->shape->samp_rate),
                                   .is_on = true };
    if (sample > 0) {
        const gd_oscillators before = on_host(t, t->table, newest, sample);
        set_phases(t, t->table, made, &before, 0);
    } else {
        set_phases(t, t->table, made, NULL, 0);
    }
    const gpudsp_status status = upload(t, made);
    if (status != GPUDSP_OK) {
        drop_all(t, made);
        return status;
    }
    /* A tuning that would get no frame is not kept. The mixer needs only the newest. */
    if (!t->shape->n_taps && newest->first_frame < made->first_frame)
        place = &newest->next;
    drop_all(t, *place);
    *place = made;
    return GPUDSP_OK;
}

static void free_table(void* table) { gd_pool_free(&((gd_doppler_table*)table)->pool); }

gpudsp_status gd_tunings_open(gd_tunings* t, const double* freqs_hz, bool is_live)
{
    GD_POOL_NEW(t->pool, t->table, 1);
    GD_TRY(gd_own(t->pool, t->table, free_table));
    for (int i = 0; is_live && i < live_tunings; i++)
        GD_TRY(add_spare(t));
    GD_TRY(take_spare(t, &t->oldest));
    GD_TRY(gd_tunings_add(t, 0, freqs_hz, NULL));
    return gpudsp_queue_wait(t->pool->queue);
}

static gpudsp_status check_table(const gd_tunings* t,
                                 const double* times_s,
                                 size_t rows,
                                 const double* offsets_hz,
                                 size_t columns)
{
    if (columns != 1 && columns != (size_t)t->shape->tuners)
        return GD_REFUSE("the Doppler table has %zu columns; give one, or one for each "
                         "of the %d tuners",
                         columns,
                         t->shape->tuners);
    if (rows > most_cells / columns)
        return GD_REFUSE("the Doppler table has %zu rows; use at most %zu",
                         rows,
                         most_cells / columns);
    if (!times_s || !offsets_hz)
        return GD_REFUSE("%s is NULL", times_s ? "offsets_hz" : "times_s");
    for (size_t i = 0; i < rows; i++)
        if (!isfinite(times_s[i]) ||
            (i > 0 && !(times_s[i] - times_s[0] > times_s[i - 1] - times_s[0])))
            return GD_REFUSE(
                "the Doppler table's row %zu is at %.15g s; use finite times that rise",
                i,
                times_s[i]);
    for (size_t i = 0; i < rows * columns; i++)
        if (!(fabs(offsets_hz[i]) <= t->shape->samp_rate))
            return GD_REFUSE("the Doppler table's row %zu has %.15g Hz; use offsets of "
                             "at most the samp_rate, %.15g",
                             i / columns,
                             offsets_hz[i],
                             t->shape->samp_rate);
    return GPUDSP_OK;
}

static gpudsp_status make_table(gd_doppler_table* table,
                                const double* times_s,
                                size_t rows,
                                const double* offsets_hz,
                                size_t columns)
{
    double* times;
    gd_doppler_cell *cells, *travel;
    GD_POOL_NEW(&table->pool, times, rows);
    GD_POOL_NEW(&table->pool, cells, rows * columns);
    GD_POOL_NEW(&table->pool, travel, rows);
    table->travel = travel;
    table->first_time_s = times_s[0];
    for (size_t row = 0; row < rows; row++) {
        times[row] = times_s[row] - times_s[0];
        for (size_t i = row * columns; i < (row + 1) * columns; i++) {
            cells[i].hz = offsets_hz[i];
            if (row == 0)
                continue;
            travel[row].hz =
                fmax(travel[row].hz,
                     travel[row - 1].hz + fabs(cells[i].hz - cells[i - columns].hz));
            cells[i].turns = remainder(cells[i - columns].turns +
                                           0.5 * (cells[i - columns].hz + cells[i].hz) *
                                               (times[row] - times[row - 1]),
                                       1.0);
        }
    }
    table->host = (gd_oscillators){
        .times_s = times, .cells = cells, .rows = (int)rows, .columns = (int)columns
    };
    GD_TRY(gd_upload_table(
        &table->pool, times, rows * sizeof *times, (void**)&table->device.times_s));
    return gd_upload_table(&table->pool,
                           cells,
                           rows * columns * sizeof *cells,
                           (void**)&table->device.cells);
}

/* Copies every tuning, with the phases that it has under another table. */
static gpudsp_status copy_tunings(gd_tunings* t,
                                  const gd_doppler_table* table,
                                  gd_time time,
                                  gd_tuning** copies)
{
    gd_oscillators before = on_host(t, t->table, t->oldest, (uint64_t)(time >> 64));
    double fraction = (double)(uint64_t)time * 0x1p-64;
    for (const gd_tuning* old = t->oldest; old;
         old = old->next, copies = &(*copies)->next) {
        GD_TRY(take_spare(t, copies));
        gd_tuning *copy = *copies, own = *copy;
        *copy = *old;
        copy->next = NULL;
        copy->device = own.device;
        copy->uploaded = own.uploaded;
        copy->host = memcpy(own.host, old->host, tuning_bytes(t));
        set_phases(t, table, copy, &before, fraction);
        GD_TRY(upload(t, copy));
        if (old->next)
            before = on_host(t, table, copy, old->next->first_sample);
        fraction = 0;
    }
    return GPUDSP_OK;
}

gpudsp_status gd_tunings_set_doppler(gd_tunings* t,
                                     gd_time time,
                                     const double* times_s,
                                     size_t rows,
                                     const double* offsets_hz,
                                     size_t columns)
{
    GD_TRY(rows ? check_table(t, times_s, rows, offsets_hz, columns) : GPUDSP_OK);
    gd_doppler_table table = { .pool.queue = t->pool->queue };
    gd_tuning* copies = NULL;
    gpudsp_status status =
        rows ? make_table(&table, times_s, rows, offsets_hz, columns) : GPUDSP_OK;
    if (status == GPUDSP_OK)
        status = copy_tunings(t, &table, time, &copies);
    if (status != GPUDSP_OK) {
        drop_all(t, copies);
        free_table(&table);
        return status;
    }
    drop_all(t, t->oldest);
    free_table(t->table);
    t->oldest = copies;
    *t->table = table;
    return GPUDSP_OK;
}

void gd_tunings_advance(gd_tunings* t, uint64_t frame)
{
    while (t->oldest->next && t->oldest->next->first_frame <= frame)
        drop_oldest(t);
}

void gd_tunings_restart(gd_tunings* t)
{
    gd_tunings_advance(t, UINT64_MAX);
    gd_tuning* only = t->oldest;
    *only = (gd_tuning){ .number = only->number,
                         .use_first_turn = true,
                         .host = only->host,
                         .device = only->device,
                         .uploaded = only->uploaded };
}
