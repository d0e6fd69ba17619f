// What the filter kernels of the plans that are not fused share.
#pragma once

#include "ops/channelizer/filter.cuh"

// What a block works on: LANES neighbouring columns out of Width, in one tile of frames
// of one set of streams. Blocks go through all the piece's tiles in a band of BAND strips
// before the next band. So a band's taps, and the rows that one tile shares with the
// next, are still in L2 when they are read again.
template <unsigned Width, unsigned Frames>
struct strip_of_block {
    unsigned stream, frame, lane; // the first of each, counted within the piece

    strip_of_block(const arguments& a, unsigned block)
    {
        const unsigned tiles = max((a.piece_frames + Frames - 1) / Frames, 1u);
        const unsigned strip = block / a.n_sets, row = strip / BAND;
        stream = block % a.n_sets * STREAMS;
        frame = row % tiles * Frames;
        lane = (row / tiles * BAND + strip % BAND) * LANES;
    }

    bool exists(const arguments& a) const
    {
        return frame < a.piece_frames && lane < Width;
    }
};
