// Sample formats, and a view of a stream that joins its history to this call's input.
#pragma once

#include "base/complex.cuh"
#include "base/hardware.cuh"

namespace format {
// NVRTC has no types for halves, so these hold their bits.
enum half_kind { ieee, bfloat };
template <half_kind Kind, class Bits>
struct halves {
    Bits bits;
};

template <half_kind Kind, class Bits>
__forceinline__ halves<Kind, Bits> from_input(const halves<Kind, Bits>* place)
{
    return { ::from_input(&place->bits) };
}

using cf32 = float2;
using f32 = float;
using cf64 = double2;
using f64 = double;
using cf16 = halves<ieee, unsigned>;
using f16 = halves<ieee, unsigned short>;
using cbf16 = halves<bfloat, unsigned>;
using bf16 = halves<bfloat, unsigned short>;
using ci16 = short2;
using ci8 = char2;
using cu8 = uchar2;
using i16 = short;
using i8 = signed char;
} // namespace format

template <class, class>
constexpr bool is_same = false;
template <class Type>
constexpr bool is_same<Type, Type> = true;

inline real to_real(float v) { return v; }
inline real to_real(double v) { return real(v); }
inline real to_real(short v) { return v * real(1.0 / 32768); }
inline real to_real(signed char v) { return v * real(1.0 / 128); }
inline real to_real(unsigned char v)
{
    return multiply_add(real(v), real(1.0 / 128), real(-127.5 / 128));
}
inline complex to_real(float2 v) { return { v.x, v.y }; }
inline complex to_real(double2 v) { return { to_real(v.x), to_real(v.y) }; }
inline complex to_real(short2 v) { return { to_real(v.x), to_real(v.y) }; }
inline complex to_real(char2 v) { return { to_real(v.x), to_real(v.y) }; }
inline complex to_real(uchar2 v) { return { to_real(v.x), to_real(v.y) }; }
inline complex to_real(format::cf16 v) { return to_real(from_f16_pair(v.bits)); }
inline complex to_real(format::cbf16 v)
{
    return { __uint_as_float(v.bits << 16), __uint_as_float(v.bits & 0xffff0000) };
}
inline real to_real(format::f16 v) { return from_f16_pair(v.bits).x; }
inline real to_real(format::bf16 v) { return __uint_as_float(unsigned(v.bits) << 16); }

// A sample that has been loaded but not yet converted. The compiler unpacks a pair of
// integers straight after the load, which stalls the thread until the data arrives. Held
// as one word, it stalls only when its value is used.
template <class Raw>
struct fetched {
    Raw word;
    auto value() const { return to_real(word); }
};

template <class Pair, class Part, class Word>
struct fetched_pair {
    Word word;
    complex value() const
    {
        return to_real(Pair{ Part(word), Part(word >> 8 * sizeof(Part)) });
    }
};

template <>
struct fetched<short2> : fetched_pair<short2, short, unsigned> {
};
template <>
struct fetched<char2> : fetched_pair<char2, signed char, unsigned short> {
};
template <>
struct fetched<uchar2> : fetched_pair<uchar2, unsigned char, unsigned short> {
};

inline int clamp_to_int(long long n)
{
    constexpr int far = 1 << 30;
    return n < -far ? -far : n > far ? far : int(n);
}

// Index 0 is this call's first sample, and Stride samples lie from one to the next.
// Before the history and after the input, the stream reads as 0 and no memory is touched.
template <class Raw, int Stride>
struct stream_view {
    using sample = decltype(to_real(Raw{}));

    const Raw* in;
    const sample* history_end;
    long long n_in;
    int n_history;

    // to[i] = stream[first + i * Step]
    template <int Count, int Step>
    __forceinline__ void load(long long first, sample* to) const
    {
        const Raw* from = in + first * Stride;
        if (first >= 0 && first + (long long)(Count - 1) * Step < n_in) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                to[i] = to_real(from_input(from + (long long)i * Step * Stride));
            return;
        }
        const sample* past = history_end + first;
        const int begin = clamp_to_int(-first), end = clamp_to_int(n_in - first);
        const int oldest = begin - n_history;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            sample v{};
            if (i * Step >= oldest && i * Step < begin)
                v = from_input(past + i * Step);
            if (i * Step >= begin && i * Step < end)
                v = to_real(from_input(from + (long long)i * Step * Stride));
            to[i] = v;
        }
    }

    // As load, for first >= 0, but it converts nothing, so the thread can go on while the
    // data arrives. Past the end it gives some finite sample. These are plain loads,
    // since the compiler would move an __ldg past a barrier.
    template <int Count, int Step>
    __forceinline__ void fetch(long long first, fetched<Raw> (&to)[Count]) const
    {
        using word = decltype(to[0].word);
        const word* from = reinterpret_cast<const word*>(in + first * Stride);
        const int end = clamp_to_int(n_in - first);
#pragma unroll
        for (int i = 0; i < Count; i++)
            to[i].word = i * Step < end ? from[(long long)i * Step * Stride] : word{};
    }

    sample operator[](long long index) const
    {
        sample v;
        load<1, 1>(index, &v);
        return v;
    }

    void prefetch(long long index) const
    {
        if (index >= 0 && index < n_in)
            prefetch_to_l2(in + index * Stride);
    }
};
