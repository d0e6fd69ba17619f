// How overlap-save packs samples into the points of its transforms. Real samples under
// real taps go two segments at a time, as the parts of one complex segment.
#pragma once

#include "ops/resampler/stream.cuh"

constexpr int SEGMENTS = sizeof(complex) / sizeof(output);

inline complex as_point(complex first, complex) { return first; }
inline complex as_point(real first, real second) { return { first, second }; }

template <class Output = output>
__forceinline__ Output& output_in(complex& point, int segment)
{
    if constexpr (sizeof(Output) == sizeof(complex))
        return point;
    else
        return segment ? point.y : point.x;
}
