/* The segments and the window, which the short-time transform and its inverse share. */
#ifndef GD_STFT_SHAPE_H
#define GD_STFT_SHAPE_H

#include "stream/history.h"

#include <gpudsp/stft.h>

typedef struct {
    int nperseg, hop, nfft;
    int bins;
    bool is_real; /* the signal */
    bool one_sided;
    /* On a GPU, real floats go through a transform of half an even nfft, whose points are
     * pairs of samples. Unlike two segments in one transform, that keeps a NaN or a loud
     * burst out of the frame beside it. It does spread rounding errors between even and
     * odd samples, which SciPy does not, so doubles take the whole transform. */
    bool halved;
    int size; /* of the complex transform */
    gd_streams streams;
    gpudsp_sample_type output_type;

    bool is_inverse;
    int window_parts; /* 2 if it is complex */
    gpudsp_detrend detrend;
    gpudsp_stft_mode mode;
    bool plain_sum;
} gd_stft_shape;

/* The samples that one segment shares with the next. */
static inline int gd_stft_overlap(const gd_stft_shape* shape)
{
    return shape->nperseg > shape->hop ? shape->nperseg - shape->hop : 0;
}

/* The most segments that a sample lies in. */
static inline int gd_stft_depth(const gd_stft_shape* shape)
{
    return (shape->nperseg - 1) / shape->hop + 1;
}

/* FFTW's real transforms of odd sizes are slower than its complex ones, by 2.4
 * times at 4099 points. */
static inline bool gd_stft_uses_real_fftw(const gd_stft_shape* shape)
{
    return shape->is_real && shape->nfft % 2 == 0;
}

/* Checks all that the two configs share, but for the window's values. */
gpudsp_status
gd_stft_shape_of(const gpudsp_stft_config* config, bool is_inverse, gd_stft_shape* shape);

typedef struct {
    double* values;
    double root_scale; /* by which the transform multiplies, and its inverse divides */
} gd_stft_window;

gpudsp_status gd_stft_window_of(gd_pool* pool,
                                const gpudsp_stft_config* config,
                                const gd_stft_shape* shape,
                                gd_stft_window* window);

#endif
