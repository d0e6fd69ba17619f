/*
 * The direct sum, for samples that are one PART or two. cpu_direct.c includes this once
 * for each type, and NAMED keeps their names apart. Nothing is padded, so a sum has only
 * its own terms, whatever they hold.
 */
#define VECTOR NAMED(vector)
#define LANES ((ptrdiff_t)(vector_bytes / sizeof(PART)))
#define AT(parts) (*(const VECTOR*)(parts))

typedef PART VECTOR
    __attribute__((vector_size(vector_bytes), aligned(sizeof(PART)), may_alias));

/* `count` samples of a row, from `first` on by steps of 1 or -1. They are copied to
 * `room` unless they lie in that order. */
INLINED const PART* NAMED(in_order)(const gd_operand* x,
                                    int parts,
                                    unsigned row,
                                    int first,
                                    int step,
                                    ptrdiff_t count,
                                    PART* room)
{
    const PART* from = (const PART*)x->data + parts * gd_address(x, row, first);
    const bool is_backwards = x->is_flipped != (step < 0);
    if (!is_backwards && !(x->is_flipped && parts == 2))
        return from;
    for (ptrdiff_t i = 0; i < count; i++) {
        const PART* sample = from + parts * (is_backwards ? -i : i);
        room[parts * i] = sample[0];
        if (parts == 2)
            room[2 * i + 1] = x->is_flipped ? -sample[1] : sample[1];
    }
    return room;
}

/* *out += the sum of x[u] taps[u], with vectors along the sum. */
INLINED void
NAMED(add_one)(const PART* x, const PART* taps, ptrdiff_t count, int parts, PART* out)
{
    VECTOR sums[4] = { 0 };
    const ptrdiff_t n = count * parts;
    ptrdiff_t i = 0;
    for (; parts == 1 && i + 4 * LANES <= n; i += 4 * LANES)
        for (int v = 0; v < 4; v++)
            sums[v] += AT(x + i + v * LANES) * AT(taps + i + v * LANES);
    for (; i + LANES + parts - 1 <= n; i += LANES) {
        sums[0] += AT(x + i) * AT(taps + i);
        if (parts == 2) { /* only the even lanes of these are used */
            sums[1] += AT(x + i) * AT(taps + i + 1);
            sums[2] += AT(x + i + 1) * AT(taps + i);
        }
    }
    PART re = 0, im = 0;
    if (i > 0) {
        const VECTOR all = (sums[0] + sums[1]) + (sums[2] + sums[3]),
                     cross = sums[1] + sums[2];
        for (int lane = 0; lane < LANES; lane += 2) {
            re += parts == 1 ? all[lane] + all[lane + 1]
                             : sums[0][lane] - sums[0][lane + 1];
            im += cross[lane];
        }
    }
    for (; i < n; i += parts) {
        re += x[i] * taps[i];
        if (parts == 2) {
            re -= x[i + 1] * taps[i + 1];
            im += x[i] * taps[i + 1] + x[i + 1] * taps[i];
        }
    }
    out[0] += re;
    if (parts == 2)
        out[1] += im;
}

/* The same for so many vectors of outputs in a row, with vectors along the outputs. */
INLINED void NAMED(add_many)(
    const PART* x, const PART* taps, ptrdiff_t count, int parts, int vectors, PART* out)
{
    VECTOR by_re[most_vectors], by_im[most_vectors];
    for (int v = 0; v < vectors; v++)
        by_re[v] = by_im[v] = (VECTOR){ 0 };
    for (ptrdiff_t u = 0; u < count * parts; u += parts) {
        for (int v = 0; v < vectors; v++) {
            by_re[v] += taps[u] * AT(x + u + v * LANES);
            if (parts == 2)
                by_im[v] += taps[u + 1] * AT(x + u + v * LANES);
        }
    }
    for (int v = 0; v < vectors; v++) {
        VECTOR turned = { 0 };
        for (int lane = 0; parts == 2 && lane < LANES; lane += 2) {
            turned[lane] = -by_im[v][lane + 1];
            turned[lane + 1] = by_im[v][lane];
        }
        *(VECTOR*)(out + v * LANES) += by_re[v] + turned;
    }
}

/* out[i] += the sum of x[oldest + i + u] taps[u], where x has n_in samples. */
INLINED void NAMED(add_stage)(const PART* x,
                              ptrdiff_t oldest,
                              ptrdiff_t n_in,
                              const PART* taps,
                              ptrdiff_t n_taps,
                              int parts,
                              ptrdiff_t count,
                              PART* out)
{
    const int vectors = most_vectors / parts;
    const ptrdiff_t few = LANES / parts,
                    whole_end = GD_MIN(count, n_in - n_taps + 1 - oldest);
    for (ptrdiff_t i = 0; i < count;) {
        const ptrdiff_t at = oldest + i;
        if (at >= 0 && i + few * vectors <= whole_end) {
            NAMED(add_many)
            (x + parts * at, taps, n_taps, parts, vectors, out + parts * i);
            i += few * vectors;
        } else if (at >= 0 && i + few <= whole_end) {
            NAMED(add_many)(x + parts * at, taps, n_taps, parts, 1, out + parts * i);
            i += few;
        } else {
            const ptrdiff_t low = GD_MAX(-at, 0), end = GD_MIN(n_taps, n_in - at);
            if (low < end)
                NAMED(add_one)
            (x + parts * (at + low),
             taps + parts * low,
             end - low,
             parts,
             out + parts * i);
            i++;
        }
    }
}

INLINED void NAMED(sum_tile)(const gd_convolution* g,
                             int parts,
                             gd_rows rows,
                             unsigned line,
                             int begin,
                             int count,
                             PART* out)
{
    PART samples[2 * (tile + stage)], reversed[2 * stage];
    const int last = g->n_axes - 1, pairs = gd_pair_of(g, line, 0).count;
    const gd_reach reach = gd_reach_of(g, last, begin, count);
    memset(out, 0, (size_t)parts * (size_t)count * sizeof(PART));
    for (int index = 0; index < pairs; index++) {
        const gd_pair pair = gd_pair_of(g, line, (unsigned)index);
        for (int done = 0; done < reach.count; done += stage) {
            const int n_taps = GD_MIN(stage, reach.count - done),
                      last_tap = reach.low + done + n_taps - 1;
            const int oldest = g->first[last] + begin - last_tap, low = GD_MAX(oldest, 0);
            const int n_in =
                GD_MIN(oldest + count + n_taps - 1, g->signal.length[last]) - low;
            const PART* x = NAMED(in_order)(
                &g->signal, parts, rows.signal, pair.signal + low, 1, n_in, samples);
            const PART* taps = NAMED(in_order)(&g->filter,
                                               parts,
                                               rows.filter,
                                               pair.filter + last_tap,
                                               -1,
                                               n_taps,
                                               reversed);
            NAMED(add_stage)(x, oldest - low, n_in, taps, n_taps, parts, count, out);
        }
    }
}

GD_WIDEST_VECTORS static void NAMED(sum)(const void* arguments)
{
    const gd_convolution* g = arguments;
    const int n_out = g->out.length[g->n_axes - 1];
    PART* out = g->out.data;
    for (unsigned row = 0; row < g->rows; row++) {
        const gd_rows rows = gd_rows_of(g, row);
        for (unsigned line = 0; line < (unsigned)(g->out.size / n_out); line++) {
            for (int begin = 0; begin < n_out; begin += tile) {
                const int count = GD_MIN(tile, n_out - begin);
                if (g->is_complex)
                    NAMED(sum_tile)(g, 2, rows, line, begin, count, out);
                else
                    NAMED(sum_tile)(g, 1, rows, line, begin, count, out);
                out += count << g->is_complex;
            }
        }
    }
}

#undef AT
#undef LANES
#undef VECTOR
#undef NAMED
#undef PART
