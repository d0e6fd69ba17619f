// The filter with a thread for each stream, in cascade.h's direct form and in double.
//
// It is slow on long streams, but one program serves every cascade and batch, and no
// power of an unstable filter's matrix can overflow. Products are rounded before they are
// added, so it gives the very samples that the CPU path does.
#include "ops/iir/pass.cuh"

using term = TERM_FORMAT;
using wide = WIDE_FORMAT; // `value` in double

inline double widen(float v) { return v; }
inline double widen(double v) { return v; }
inline double2 widen(float2 v) { return { v.x, v.y }; }
inline double2 widen(double2 v) { return v; }

inline void narrow(double v, real& to) { to = v; }
inline void narrow(double2 v, complex& to) { to = { real(v.x), real(v.y) }; }

inline double times(double a, double b) { return __dmul_rn(a, b); }
inline double2 times(double a, double2 b) { return { times(a, b.x), times(a, b.y) }; }
inline double2 times(double2 a, double2 b)
{
    return times(a.x, b) + times(a.y, double2{ -b.y, b.x });
}

extern "C" __global__ void __launch_bounds__(gd_iir_serial_threads)
    filter(const gd_iir_pass p)
{
    await_earlier_kernels();
    __shared__ wide states[2 * gd_iir_max_sections][gd_iir_serial_threads];
    const auto state = [&](int i) -> wide& { return states[i][threadIdx.x]; };
    const long long stream = (long long)blockIdx.x * gd_iir_serial_threads + threadIdx.x;
    if (stream >= p.n_streams)
        return;

    const int n = 2 * p.n_sections;
    const wide* before = static_cast<const wide*>(p.state);
    const wide first = widen(sample_at(p, stream, 0));
    for (int i = 0; i < n; i++)
        state(i) = p.settles ? times(static_cast<const term*>(p.settled)[i], first)
                   : before  ? from_input(before + stream * n + i)
                             : wide{};
    long long output = 0;
    for (long long step = 0; step < p.n_in + 2 * p.pad; step++) {
        wide x = widen(sample_at(p, stream, step));
        const term* t = static_cast<const term*>(p.sections);
#pragma unroll 1
        for (int i = 0; i < n; i += 2, t += gd_iir_section_terms) {
            const wide y = state(i) + times(t[0], x);
            state(i) = state(i + 1) + times(t[1], x) - times(t[4], y);
            state(i + 1) = times(t[2], x) - times(t[5], y);
            x = y;
        }
        if (output < p.n_out && step == p.first_kept + output * p.decimation) {
            value y;
            narrow(x, y);
            write(p, place_of(p, stream, output++, p.n_out, p.out_pitch), y);
        }
    }
    for (int i = 0; p.next_state && i < n; i++)
        static_cast<wide*>(p.next_state)[stream * n + i] = state(i);
}
