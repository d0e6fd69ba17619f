#include "base/error.h"
#include "base/locks.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"

#include <fftw3.h>
#include <string.h>

/* Each precision is a library of its own, with its own planner. */
#ifdef GD_IN_DOUBLE
#define FFTW(name) fftw_##name
#else
#define FFTW(name) fftwf_##name
#endif

/* FFTW has this from 3.3.9 on. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
extern int FFTW(planner_nthreads)(void) __attribute__((weak));

/* FFTW exports this from 3.3.5 on, but leaves it out of fftw3.h. */
extern void FFTW(set_planner_hooks)(void (*before)(void), void (*after)(void));

static void lock_planner(void) { gd_lock(gd_fft_planner_lock); }
static void unlock_planner(void) { gd_unlock(gd_fft_planner_lock); }

/*
 * The process has one planner, and GNU Radio uses it too. A planner that starts without
 * threads has other solvers, and rejects all of GNU Radio's stored wisdom, so this is
 * done as early as can be.
 *
 * FFTW's own lock for the planner would stay shut in a child that is forked while anyone
 * plans. So ours takes its place. FFTW puts its own in only at the first request, which
 * is made here so that no later one can displace ours.
 */
__attribute__((constructor)) static void start_planner(void)
{
    FFTW(init_threads)();
    FFTW(make_planner_thread_safe)();
    FFTW(set_planner_hooks)(lock_planner, unlock_planner);
}

/* Measuring would make creation slow, and results differ from run to run. */
static FFTW(plan) make_plan(int size, int batch, bool real_input, const gd_cpu_fft* fft)
{
    FFTW(complex)* out = (FFTW(complex)*)fft->out;
    if (real_input)
        return FFTW(plan_many_dft_r2c)(1,
                                       &size,
                                       batch,
                                       fft->in,
                                       NULL,
                                       1,
                                       size,
                                       out,
                                       NULL,
                                       1,
                                       size / 2 + 1,
                                       FFTW_ESTIMATE);
    return FFTW(plan_many_dft)(1,
                               &size,
                               batch,
                               (FFTW(complex)*)fft->in,
                               NULL,
                               1,
                               size,
                               out,
                               NULL,
                               1,
                               size,
                               FFTW_FORWARD,
                               FFTW_ESTIMATE);
}

static gpudsp_status aligned_zeros(gd_pool* pool, size_t floats, gd_real** made)
{
    *made = FFTW(alloc_real)(floats);
    if (!*made)
        return GD_FAIL(
            GPUDSP_OUT_OF_MEMORY, "out of host memory for FFTs of %zu numbers", floats);
    memset(*made, 0, floats * sizeof(gd_real));
    return gd_own(pool, *made, FFTW(free));
}

static void destroy_plan(void* plan) { FFTW(destroy_plan)(plan); }

gpudsp_status
gd_cpu_fft_create(gd_pool* pool, int size, int batch, bool real_input, gd_cpu_fft* fft)
{
    const size_t floats = 2 * ((size_t)size * (size_t)batch + gd_lanes);
    GD_TRY(aligned_zeros(pool, floats, &fft->in));
    GD_TRY(aligned_zeros(pool, floats, &fft->out));

    /* The planner keeps the last number of threads that anyone gave it, and a short
     * transform is many times slower on several. */
    lock_planner();
    const int others_threads = FFTW(planner_nthreads) ? FFTW(planner_nthreads)() : 1;
    FFTW(plan_with_nthreads)(1);
    fft->plan = make_plan(size, batch, real_input, fft);
    FFTW(plan_with_nthreads)(others_threads);
    unlock_planner();
    if (!fft->plan)
        return GD_FAIL(GPUDSP_DEVICE_ERROR, "FFTW cannot plan %d points", size);
    return gd_own(pool, fft->plan, destroy_plan);
}

void gd_cpu_fft_forward(const gd_cpu_fft* fft) { FFTW(execute)(fft->plan); }
