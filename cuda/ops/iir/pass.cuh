// What both of the filter's programs share: their types, and where a step's sample lies.
#pragma once

#include "base/store.cuh"
#include "ops/iir/arguments.h"

using raw = INPUT_FORMAT;
using value = VALUE_FORMAT; // the working type: of a state, and of the scratch

template <class Type>
constexpr bool is_value = false;
template <>
constexpr bool is_value<value> = true;

inline void assign(real& to, real v) { to = v; }
inline void assign(complex& to, real v) { to = as_complex(v); }
inline void assign(complex& to, complex v) { to = v; }

template <class Raw>
inline value read_as(const void* in, long long place)
{
    value v;
    assign(v, to_real(from_input(static_cast<const Raw*>(in) + place)));
    return v;
}

// From one step's sample to the next's, and from one output to the next.
inline int stride_of(const gd_iir_pass& p)
{
    return (p.is_backward ? -1 : 1) * (p.is_interleaved ? p.n_streams : 1);
}

// Where item i of a stream lies, if the pass meets `count` of them and streams are
// `pitch` apart.
inline long long place_of(
    const gd_iir_pass& p, long long stream, long long i, long long count, long long pitch)
{
    i = p.is_backward ? count - 1 - i : i;
    return p.is_interleaved ? i * p.n_streams + stream : stream * pitch + i;
}

// What any step reads, in the padding too.
inline value sample_at(const gd_iir_pass& p, long long stream, long long step)
{
    const auto x = [&](long long i) {
        const long long place = place_of(p, stream, i, p.n_in, p.n_in);
        return p.reads_scratch ? read_as<value>(p.in, place) : read_as<raw>(p.in, place);
    };
    const long long i = step - p.pad, end = min(max(i, 0LL), p.n_in - 1);
    const value nearest = x(end);
    return i == end ? nearest : nearest + nearest - x(2 * end - i);
}

inline void write(const gd_iir_pass& p, long long place, value v)
{
    if (is_value<stored> || p.writes_scratch)
        static_cast<value*>(p.out)[place] = v;
    else
        store(static_cast<stored*>(p.out) + place, v, p.clipped);
}
