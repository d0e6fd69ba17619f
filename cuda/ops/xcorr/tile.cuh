// A tile of frames, filtered and transformed in shared memory by one block.
//
// It has GROUPS runs of Run frames, for each of Inputs inputs. The P - 1 rows that a run
// shares with the next are read again, from L2. Real frames go through the FFT in pairs.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/xcorr/filter.cuh"

using layout = FFT_LAYOUT;

// Columns whose loads a thread has in flight at once.
constexpr int FILTER_UNROLL = divide_up(INPUTS <= 2 && P <= 4 ? 4
                                        : P <= 8              ? 2
                                                              : 1,
                                        sizeof(real) / 4);
constexpr int FRAMES_PER_FFT = sizeof(complex) / sizeof(sample);

template <int Inputs, int Run>
struct tile {
    static constexpr int frames = Run * GROUPS, ffts_each = frames / FRAMES_PER_FFT;
    static constexpr int n_rows = frames + P - 1;

    complex *points, *twiddles; // the second is a copy, but for Bluestein's long tables

    explicit tile(const arguments& a)
        : points(dynamic_shared_memory()),
          twiddles(layout::is_padded ? (complex*)a.twiddles
                                     : points + Inputs * ffts_each * layout::pitch)
    {
        for (int i = threadIdx.x; !layout::is_padded && i < layout::twiddle_count;
             i += THREADS)
            twiddles[i] = static_cast<const complex*>(a.twiddles)[i];
    }

    // The caller puts a barrier between the last use of a tile and this.
    __forceinline__ void
    filter(const arguments& a, int first_input, int first_frame) const
    {
        const auto anywhere = [&](int i) {
            return any_rows{ a, first_input + i, first_frame };
        };
        plain_rows plain[Inputs];
        bool all_plain = true;
#pragma unroll
        for (int i = 0; i < Inputs; i++) {
            plain[i] = { anywhere(i).in_one_piece(n_rows) };
            all_plain &= plain[i].first != nullptr;
        }
        if (all_plain)
            filter_from<FILTER_UNROLL>(
                a, first_input, first_frame, [&](int i) { return plain[i]; });
        else
            filter_from<1>(a, first_input, first_frame, anywhere);
    }

    __forceinline__ void transform() const
    {
        __syncthreads();
        fft::block<layout, Inputs * ffts_each, THREADS>{ points, twiddles }.in_place();
        __syncthreads();
    }

    __forceinline__ complex bin(int input, unsigned frame, unsigned k) const
    {
        const complex* bins =
            points + (input * ffts_each + frame / FRAMES_PER_FFT) * layout::pitch;
        const complex v = bins[layout::output(k)];
        if constexpr (FRAMES_PER_FFT == 1)
            return v;
        const complex mirror = bins[layout::output(k ? M - k : 0)];
        return frame % 2 ? fft::second_of_pair(v, mirror) : fft::first_of_pair(v, mirror);
    }

private:
    template <int Unroll, class RowsOf>
    __forceinline__ void filter_from(const arguments& a,
                                     int first_input,
                                     int first_frame,
                                     RowsOf rows_of) const
    {
#pragma unroll Unroll
        for (unsigned first = 0; first < GROUPS * M; first += THREADS) {
            const unsigned item = first + threadIdx.x;
            if (GROUPS * M % THREADS != 0 && item >= GROUPS * M)
                break;
            const unsigned column = GROUPS > 1 ? item % M : item,
                           run = GROUPS > 1 ? item / M : 0;
            sample* to = reinterpret_cast<sample*>(
                points + run * (Run / FRAMES_PER_FFT) * layout::pitch +
                layout::input(column));
#pragma unroll
            for (int i = 0; i < Inputs; i++) {
                sample values[Run];
                filter_run(a,
                           rows_of(i),
                           first_input + i,
                           first_frame + run * Run,
                           run * Run,
                           column,
                           values);
#pragma unroll
                for (int f = 0; f < Run; f++)
                    to[(i * ffts_each + f / FRAMES_PER_FFT) * layout::pitch *
                           FRAMES_PER_FFT +
                       f % FRAMES_PER_FFT] = values[f];
            }
        }
    }
};
