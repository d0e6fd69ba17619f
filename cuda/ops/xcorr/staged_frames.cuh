// How a block of the X stage brings its frames to shared memory: X_BINS bins of every
// input, X_FRAMES frames to a stage, while it works on an earlier stage.
#pragma once

// Layout::place(frame, input) is where a row of bins starts, in a stage of Layout::size
// values. A thread brings two neighbouring bins of a run of frames of an input, 16
// bytes at a time if it can. Frames past the unit's last read as 0.
template <class Layout>
struct staged_frames {
    static constexpr int across = X_BINS / 2;
    // The shortest run that gives no thread a second one.
    static constexpr int run = [] {
        int frames = Layout::least_run;
        while (frames < X_FRAMES && across * INPUTS * X_FRAMES > frames * X_THREADS)
            frames *= 2;
        return frames;
    }();
    static constexpr int items = across * INPUTS * (X_FRAMES / run);
    static constexpr unsigned blocks_per_unit = divide_up(BINS, X_BINS);

    const arguments& a;
    unsigned unit, first_bin;
    int first, count; // frames

    explicit staged_frames(const arguments& a)
        : a(a),
          unit(blockIdx.x / blocks_per_unit),
          first_bin(blockIdx.x % blocks_per_unit * X_BINS)
    {
        const group g(a, unit / a.units);
        first = g.first + unit % a.units;
        count = divide_up(max(g.end - first, 0), a.units);
#pragma unroll 1
        for (int stage = 0; stage < X_STAGES - 1; stage++)
            request(stage);
    }

    // Every thread calls this for each stage in turn.
    __forceinline__ const complex* receive(int stage) const
    {
        await_batches_but<X_STAGES - 2>();
        if (!CHANNELIZED && a.is_corrected)
            for_own(stage, [&](int frame, int input, unsigned k, complex* rows) {
                const gd_xcorr_input& own = a.inputs[opaque(input)];
#pragma unroll 4
                for (int i = 0; i < 2 * run; i++) {
                    complex& v = rows[Layout::place(i / 2, 0) + i % 2];
                    v = corrected(v,
                                  own,
                                  first + (frame + i / 2) * a.units,
                                  int(opaque(k)) + i % 2);
                }
            });
        __syncthreads();
        request(stage + X_STAGES - 1);
        return stage_of(stage);
    }

private:
    __forceinline__ complex* stage_of(int stage) const
    {
        return dynamic_shared_memory() + stage % X_STAGES * Layout::size;
    }

    // Calls visit(the unit's frame, input, bin, where that goes) for each of its runs.
    template <class Visit>
    __forceinline__ void for_own(int stage, Visit visit) const
    {
        const unsigned bin = threadIdx.x % across * 2;
#pragma unroll
        for (unsigned base = 0; base < items; base += X_THREADS) {
            const unsigned row = (base + threadIdx.x) / across;
            const unsigned input = run < X_FRAMES ? row % INPUTS : row,
                           frame = run < X_FRAMES ? row / INPUTS * run : 0;
            if ((base + X_THREADS <= items || row < items / across) &&
                (BINS % X_BINS == 0 || first_bin + bin < BINS))
                visit(stage * X_FRAMES + frame,
                      input,
                      first_bin + bin,
                      stage_of(stage) + Layout::place(frame, input) + bin);
        }
    }

    __forceinline__ void request(int stage) const
    {
        const long long step = opaque(a.units * FRAME_PITCH);
        for_own(stage, [&](int frame, int input, unsigned k, complex* rows) {
            const int left = count - frame;
            if (stage * X_FRAMES >= count)
                return;
            const spectral* from =
                spectra_of(a, input) + first * FRAME_PITCH + frame * step + k;
            constexpr bool is_ready = is_same<spectral, complex>; // needs no converting
            if (is_ready && sizeof(complex) == 8 && ROW_PITCH % 2 == 0 && left >= run &&
                reinterpret_cast<size_t>(from) % sizeof(float4) == 0) {
#pragma unroll
                for (int f = 0; f < run; f++, from += step)
                    copy_async(reinterpret_cast<float4*>(rows + Layout::place(f, 0)),
                               reinterpret_cast<const float4*>(from));
                return;
            }
            constexpr int unroll = is_ready ? 1 : run;
#pragma unroll unroll
            for (int f = 0; f < run; f++, from += step) {
                complex* to = rows + Layout::place(f, 0);
                for (int i = 0; i < 2; i++) {
                    const bool is_there = f < left && k + i < BINS;
                    if constexpr (is_ready)
                        copy_async_if(
                            is_there, to + i, reinterpret_cast<const complex*>(from + i));
                    else
                        to[i] = is_there ? value_at(from + i) : complex{};
                }
            }
        });
        end_batch_of_copies();
    }
};
