// Heavily padded spectra by way of the lag domain. A segment's autocorrelation has only
// 2 NPERSEG - 1 lags, so transforms of SIZE points hold all of it. Those are averaged,
// and only the average is widened to NFFT bins:
//
//     S[k] = r[0] + 2 Re sum_(l > 0) r[l] exp(-j 2 pi k l / NFFT)
//
// A weak bin is then a small difference of large lags, which a float cannot hold. So the
// transforms and sums here are double.
#define FFT_IN_DOUBLE
#include "dsp/fft/block.cuh"
#include "ops/welch/finish.cu"

using layout = FFT_LAYOUT;

template <int Threads>
fft::block<layout, 1, Threads> shared_transform(const arguments& a)
{
    return { reinterpret_cast<double2*>(dynamic_shared_memory()),
             static_cast<const double2*>(a.twiddles) };
}

// A block owns one unit, and a thread the bins that the FFT's last pass gives it.
extern "C" __global__ void __launch_bounds__(THREADS) sum_units(const arguments a)
{
    await_earlier_kernels();
    using transform = fft::block<layout, 1, THREADS>;
    const unit u = unit::number(a, blockIdx.x);
    double* sums = static_cast<double*>(a.partials) + (long long)blockIdx.x * SIZE;
    // A unit with no segment still writes its zeros.
    for (int i = 0; i < max(u.count, 1); i++) {
        const segment s(a, 0, u, i);
        // Each warp finds the whole trend, and gets the same.
        const trend line =
            DETREND ? s.warp_sums<WARP>(threadIdx.x % WARP).fitted() : trend{};
        const auto give = [&](unsigned, unsigned j, auto& points) {
            complex values[transform::first_radix];
            load_points<transform::input_step>(a, s, j, line, values);
#pragma unroll
            for (int r = 0; r < transform::first_radix; r++)
                points[r] = { values[r].x, values[r].y };
        };
        const auto take = [&](unsigned, unsigned k, const auto& bins) {
#pragma unroll
            for (int r = 0; r < transform::last_radix; r++) {
                double& sum = sums[k + r * transform::bin_step];
                sum = fma(bins[r].x, bins[r].x, fma(bins[r].y, bins[r].y, i ? sum : 0.0));
            }
        };
        shared_transform<THREADS>(a).from_into<false>(give, take);
        __syncthreads();
    }
}

// Turns an average of short spectra into NFFT bins. Each block transforms it back to
// lags. A thread then evaluates S[k] by Horner's rule, as CHAINS interleaved sums. A
// small DFT of those gives CHAINS bins, spread evenly over the band.
extern "C" __global__ void __launch_bounds__(WIDEN_THREADS) widen(const arguments a)
{
    await_earlier_kernels();
    using transform = fft::block<layout, 1, WIDEN_THREADS>;
    constexpr int spacing = NFFT / CHAINS, blocks = divide_up(spacing, WIDEN_THREADS);
    const unsigned spectrum = blockIdx.x / blocks,
                   k = blockIdx.x % blocks * WIDEN_THREADS + threadIdx.x;
    const double* powers =
        static_cast<const double*>(a.scratch) + (long long)spectrum * SIZE;
    const transform forward = shared_transform<WIDEN_THREADS>(a);
    double2* lags =
        forward.data + layout::pitch; // times SIZE, and all but the first doubled
    forward.from_into<false>(
        [&](unsigned, unsigned j, auto& points) {
#pragma unroll
            for (int r = 0; r < transform::first_radix; r++)
                points[r] = { powers[j + r * transform::input_step], 0.0 };
        },
        [&](unsigned, unsigned first, const auto& bins) {
#pragma unroll
            for (int r = 0; r < transform::last_radix; r++) {
                const unsigned lag = first + r * transform::bin_step;
                const double weight = lag == 0 ? 1.0 : lag < NPERSEG ? 2.0 : 0.0;
                if (lag < SIZE / 2)
                    lags[lag] = weight * double2{ bins[r].x, -bins[r].y };
            }
        });
    double2 z, stride, turn{ 1.0, 0.0 }, chains[CHAINS] = {};
    sincospi(-2.0 * k / NFFT, &z.y, &z.x);
    sincospi(-2.0 * k / spacing, &stride.y, &stride.x);
    __syncthreads();
#pragma unroll 4
    for (int lag = (NPERSEG - 1) / CHAINS * CHAINS; lag >= 0; lag -= CHAINS) {
#pragma unroll
        for (int c = 0; c < CHAINS; c++)
            chains[c] = multiply_add(chains[c], stride, lags[lag + c]);
    }
#pragma unroll
    for (int c = 1; c < CHAINS; c++)
        chains[c] = chains[c] * (turn = turn * z);
    fft::dft(chains);
#pragma unroll
    for (int c = 0; c < CHAINS; c++) {
        const double level = chains[c].x < 0.0 ? 0.0 : chains[c].x;
        if (k < spacing && k + c * spacing < BINS)
            write_bin(a,
                      spectrum / a.x.n_streams,
                      spectrum % a.x.n_streams,
                      k + c * spacing,
                      &level,
                      SIZE);
    }
}
