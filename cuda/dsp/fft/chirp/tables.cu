// The chirp, and the filter that it makes. A thread owns one point of the filter.
#include "base/hardware.cuh"
#include "dsp/fft/chirp/arguments.h"

inline void put(const gd_chirp_arguments& a, void* table, unsigned m, double2 v)
{
    if (a.in_double)
        static_cast<double2*>(table)[m] = v;
    else
        static_cast<float2*>(table)[m] = { float(v.x), float(v.y) };
}

extern "C" __global__ void __launch_bounds__(gd_chirp_table_threads)
    make_tables(const gd_chirp_arguments a)
{
    await_earlier_kernels();
    const unsigned m = blockIdx.x * gd_chirp_table_threads + threadIdx.x;
    if (m >= a.length)
        return;
    const unsigned long long lag = min(m, a.length - m);
    // The phase is reduced in whole numbers, so it is as exact at the end as at the
    // start.
    const double2 tap = lag < a.size
                            ? half_turns(double(lag * lag % (2ULL * a.size)) / a.size)
                            : double2{};
    put(a, a.spectrum, m, tap * (1.0 / a.length));
    if (m < a.length / 2)
        put(a, a.chirp, m, conjugate(tap));
}
