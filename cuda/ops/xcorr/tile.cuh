// A tile of frames, filtered and transformed in shared memory by one block.
//
// It has GROUPS runs of Run frames, for each of Inputs inputs. The P - 1 rows that a run
// shares with the next are read again, from L2. Real frames go through the FFT in pairs.
//
// If RESIDUES is above 1, the filter also does a first pass of that radix, in registers.
// That saves a trip through shared memory, and leaves so many shorter transforms of each
// frame. Number r gives the bins that are r modulo RESIDUES.
#pragma once

#include "dsp/fft/block.cuh"
#include "ops/xcorr/filter.cuh"

using layout = FFT_LAYOUT;

constexpr int FRAMES_PER_FFT = sizeof(complex) / sizeof(sample);

template <int Inputs, int Run>
struct tile {
    static constexpr int frames = Run * GROUPS, ffts_each = frames / FRAMES_PER_FFT;
    static constexpr int n_rows = frames + P - 1;
    static constexpr int frame_pitch = RESIDUES * layout::pitch;
    using transforms = fft::block<layout, Inputs * ffts_each * RESIDUES, THREADS>;

    complex *points, *twiddles; // the second is a copy, but for Bluestein's long tables

    explicit tile(const arguments& a)
        : points(dynamic_shared_memory()),
          twiddles(layout::is_padded ? (complex*)a.twiddles
                                     : points + Inputs * ffts_each * frame_pitch)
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
            filter_from<true>(
                a, first_input, first_frame, [&](int i) { return plain[i]; });
        else
            filter_from<false>(a, first_input, first_frame, anywhere);
    }

    // Prefetches into L2 as many rows as a tile has frames.
    __forceinline__ void
    prefetch(const arguments& a, int first_input, int first_row) const
    {
        constexpr int per_line = 128 / sizeof(raw);
#pragma unroll
        for (int i = 0; i < Inputs; i++) {
            const raw* rows =
                any_rows{ a, first_input + i, first_row }.in_one_piece(frames);
#pragma unroll 2
            for (int n = threadIdx.x * per_line; rows && n < frames * M;
                 n += THREADS * per_line)
                prefetch_to_l2(rows + n);
        }
    }

    __forceinline__ void transform() const
    {
        __syncthreads();
        transforms{ points, twiddles }.in_place();
        __syncthreads();
    }

    __forceinline__ complex bin(int input, unsigned frame, unsigned k) const
    {
        const complex* bins =
            points + (input * ffts_each + frame / FRAMES_PER_FFT) * frame_pitch;
        const auto at = [&](unsigned residue, unsigned n) {
            return bins[residue * layout::pitch + layout::output(n)];
        };
        if constexpr (FRAMES_PER_FFT == 1)
            return RESIDUES > 1 ? at(k / layout::size, k % layout::size) : at(0, k);
        const unsigned other = k ? M - k : 0;
        const complex v = at(k % RESIDUES, k / RESIDUES),
                      mirror = at(other % RESIDUES, other / RESIDUES);
        return frame % 2 ? fft::second_of_pair(v, mirror) : fft::first_of_pair(v, mirror);
    }

private:
    static complex point_of(const complex (&run)[Run], int n) { return run[n]; }
    static complex point_of(const real (&run)[Run], int n)
    {
        return { run[2 * n], run[2 * n + 1] };
    }

    // The first pass of the columns that a thread has filtered. point(r, n) gives the
    // one in residue r of transform n.
    template <class Point>
    static __forceinline__ void
    first_pass(const complex (&turns)[RESIDUES], Point point, complex* to)
    {
#pragma unroll
        for (int n = 0; n < Run / FRAMES_PER_FFT; n++) {
            complex v[RESIDUES];
#pragma unroll
            for (int r = 0; r < RESIDUES; r++)
                v[r] = point(r, n);
            fft::dft(v);
#pragma unroll
            for (int r = 0; r < RESIDUES; r++)
                to[n * frame_pitch + r * layout::pitch] = r ? v[r] * turns[r] : v[r];
        }
    }

    // A thread takes RESIDUES columns of a run, `size` apart. Rows that are not plain are
    // rare, so their loops stay rolled, and their results wait in shared memory.
    template <bool Plain, class RowsOf>
    __forceinline__ void filter_from(const arguments& a,
                                     int first_input,
                                     int first_frame,
                                     RowsOf rows_of) const
    {
        constexpr unsigned size = layout::size, unroll = Plain ? FILTER_UNROLL : 1;
#pragma unroll unroll
        for (unsigned first = 0; first < GROUPS * size; first += THREADS) {
            const unsigned item = first + threadIdx.x;
            if (GROUPS * size % THREADS != 0 && item >= GROUPS * size)
                break;
            const unsigned column = GROUPS > 1 ? item % size : item,
                           run = GROUPS > 1 ? item / size : 0;
            // The table has the powers 1, 2, 3, 4, 8 ..., and a product is cheaper than a
            // load.
            const complex* table =
                static_cast<const complex*>(a.residue_twiddles) + column;
            complex turns[RESIDUES];
#pragma unroll
            for (int r = 1; r < RESIDUES; r++)
                turns[r] = r == 1 || r % 4 == 0
                               ? from_table(table + (r > 1 ? 2 + r / 4 : 0) * size)
                               : turns[r - 1] * turns[1];
            constexpr int inputs_at_once = Plain ? Inputs : 1;
#pragma unroll inputs_at_once
            for (int i = 0; i < Inputs; i++) {
                complex* to =
                    points + layout::input(column) +
                    (i * ffts_each + run * (Run / FRAMES_PER_FFT)) * frame_pitch;
                const auto filter_column = [&](int r, sample(&values)[Run]) {
                    filter_run(a,
                               rows_of(i),
                               first_input + i,
                               first_frame + run * Run,
                               run * Run,
                               column + r * size,
                               values);
                };
                if constexpr (Plain) {
                    sample values[RESIDUES][Run];
#pragma unroll
                    for (int r = 0; r < RESIDUES; r++)
                        filter_column(r, values[r]);
                    first_pass(
                        turns, [&](int r, int n) { return point_of(values[r], n); }, to);
                    continue;
                }
                const auto place = [&](int r, int n) -> complex& {
                    return to[n * frame_pitch + r * layout::pitch];
                };
#pragma unroll 1
                for (int r = 0; r < RESIDUES; r++) {
                    sample values[Run];
                    filter_column(r, values);
#pragma unroll
                    for (int n = 0; n < Run / FRAMES_PER_FFT; n++)
                        place(r, n) = point_of(values, n);
                }
                if constexpr (RESIDUES > 1)
                    first_pass(turns, place, to);
            }
        }
    }
};
