/*
 * What the mirror meter's kernel and its CPU path share. Both C and NVRTC compile this.
 *
 * A radio whose I and Q are unequal adds r conj(x) to its samples x, so a bin X(f) holds
 * r conj(X(-f)). Over a channel's bins, the best r is sum X(f) X(-f) / sum |X(-f)|^2.
 * Taking that off leaves only noise of an image. Of a station it leaves nearly all,
 * however like the opposite one's its spectrum is.
 *
 * The frames come in two bursts, half an interval apart. That is long enough for two
 * carriers to slip in phase, and a click can spoil only one of them.
 */
#ifndef GD_SURVEY_ARGUMENTS_H
#define GD_SURVEY_ARGUMENTS_H

enum { gd_mirror_threads = 32, gd_bursts = 2, gd_burst_frames = 4 };

/* From `first` on, which may be negative. The two end bins count only in part. */
typedef struct {
    int first, count;
    float first_share, last_share;
} gd_bin_run;

typedef struct {
    const float* frames; /* complex, [gd_bursts][gd_burst_frames][bins] */
    const gd_bin_run* runs;
    float* out;
    unsigned bins, channels;
} gd_mirror_arguments;

typedef struct {
    float here, opposite, re, im; /* |X(f)|^2, |X(-f)|^2 and X(f) X(-f) */
} gd_mirror_sums;

static inline gd_mirror_sums
gd_burst_sums(const gd_mirror_arguments* a, gd_bin_run run, unsigned burst)
{
    gd_mirror_sums sums = { 0, 0, 0, 0 };
    for (int i = 0; i < run.count; i++) {
        const float share = i == 0               ? run.first_share
                            : i == run.count - 1 ? run.last_share
                                                 : 1;
        const unsigned bin = (unsigned)(run.first + i), mask = a->bins - 1;
        for (unsigned frame = 0; frame < gd_burst_frames; frame++) {
            const unsigned row = (burst * gd_burst_frames + frame) * a->bins;
            const unsigned here = 2 * (row + (bin & mask));
            const unsigned opposite = 2 * (row + ((0 - bin) & mask));
            const float *x = a->frames + here, *y = a->frames + opposite;
            sums.here += share * (x[0] * x[0] + x[1] * x[1]);
            sums.opposite += share * (y[0] * y[0] + y[1] * y[1]);
            sums.re += share * (x[0] * y[0] - x[1] * y[1]);
            sums.im += share * (x[0] * y[1] + x[1] * y[0]);
        }
    }
    return sums;
}

static inline float gd_left_over(gd_mirror_sums sums, float r_re, float r_im)
{
    return sums.here - 2 * (r_re * sums.re + r_im * sums.im) +
           (r_re * r_re + r_im * r_im) * sums.opposite;
}

/* One r is fitted to both bursts, and the one that it leaves less of counts. */
static inline float gd_unmirrored_power(const gd_mirror_arguments* a, unsigned channel)
{
    const gd_mirror_sums early = gd_burst_sums(a, a->runs[channel], 0),
                         late = gd_burst_sums(a, a->runs[channel], 1);
    const float opposite = early.opposite + late.opposite;
    const float r_re = opposite > 0 ? (early.re + late.re) / opposite : 0,
                r_im = opposite > 0 ? (early.im + late.im) / opposite : 0;
    const float first = gd_left_over(early, r_re, r_im),
                second = gd_left_over(late, r_re, r_im);
    return (first < second ? first : second) / (float)gd_burst_frames;
}

#endif
