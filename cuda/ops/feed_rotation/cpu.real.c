/* Feed rotation on the CPU. */
#include "base/integers.h"
#include "base/samples.h"
#include "base/turns.h"
#include "ops/feed_rotation/arguments.h"

#include <complex.h>

/* Each stretch starts from an exact angle, and steps from there in double. */
void GD_REAL(gd_feed_rotate_on_cpu)(const void* arguments)
{
    enum { stretch = 256 };
    const gd_feed_arguments* a = arguments;
    const gpudsp_sample_type in_type = (gpudsp_sample_type)a->input_type,
                             out_type = (gpudsp_sample_type)a->output_type;
    const double complex step = cexp(I * gd_radians(a->turn_step));
    for (size_t first = 0; first < a->n; first += stretch) {
        const size_t count = GD_MIN(a->n - first, (size_t)stretch);
        gd_real v[2][2 * stretch];
        for (int i = 0; i < 2; i++)
            gd_samples_to_complex(in_type,
                                  (const char*)a->in[i] +
                                      first * gpudsp_internal_sample_bytes(in_type),
                                  count,
                                  v[i]);
        double complex turn = cexp(I * gd_radians(a->turn + first * a->turn_step));
        for (size_t n = 0; n < count; n++, turn *= step) {
            const gd_real c = (gd_real)creal(turn), s = (gd_real)cimag(turn);
            gd_real *x = v[0] + 2 * n, *y = v[1] + 2 * n;
            const gd_real xr = x[0], xi = x[1], yr = y[0], yi = y[1];
            x[0] = c * xr + s * (a->is_circular ? xi : yr);
            x[1] = c * xi + s * (a->is_circular ? -xr : yi);
            y[0] = c * yr - s * (a->is_circular ? yi : xr);
            y[1] = c * yi - s * (a->is_circular ? -yr : xi);
        }
        for (int i = 0; i < 2; i++)
            gd_samples_from_real(out_type,
                                 v[i],
                                 count,
                                 (char*)a->out[i] +
                                     first * gpudsp_internal_sample_bytes(out_type),
                                 1,
                                 a->clipped);
    }
}
