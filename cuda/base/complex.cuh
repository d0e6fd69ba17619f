// float2 and double2 as complex numbers, so that one template serves real and complex
// samples.
#pragma once

// A program computes in one precision, which stream.c chooses.
#ifdef IN_DOUBLE
using real = double;
using complex = double2;
#else
using real = float;
using complex = float2;
#endif

// multiply_add(a, b, sum) is sum + a * b.
#define GD_COMPLEX_ARITHMETIC(R, C)                                            \
    inline C operator+(C a, C b) { return { a.x + b.x, a.y + b.y }; }          \
    inline C operator-(C a, C b) { return { a.x - b.x, a.y - b.y }; }          \
    inline C operator*(R a, C b) { return { a * b.x, a * b.y }; }              \
    inline C operator*(C a, R b) { return b * a; }                             \
    inline C operator*(C a, C b)                                               \
    {                                                                          \
        return { a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x };               \
    }                                                                          \
    inline C conjugate(C a) { return { a.x, -a.y }; }                          \
    inline C times_minus_j(C a) { return { a.y, -a.x }; }                      \
    inline R multiply_add(R a, R b, R sum) { return fma(a, b, sum); }          \
    inline C multiply_add(R a, C b, C sum)                                     \
    {                                                                          \
        return { fma(a, b.x, sum.x), fma(a, b.y, sum.y) };                     \
    }                                                                          \
    inline C multiply_add(C a, R b, C sum) { return multiply_add(b, a, sum); } \
    inline C multiply_add(C a, C b, C sum)                                     \
    {                                                                          \
        return multiply_add(a.y, C{ -b.y, b.x }, multiply_add(a.x, b, sum));   \
    }

GD_COMPLEX_ARITHMETIC(float, float2)
GD_COMPLEX_ARITHMETIC(double, double2)

inline complex as_complex(real v) { return { v, 0 }; }
inline complex as_complex(complex v) { return v; }

// exp(j pi x)
inline float2 half_turns(float x)
{
    float2 w;
    sincospif(x, &w.y, &w.x);
    return w;
}

inline double2 half_turns(double x)
{
    double2 w;
    sincospi(x, &w.y, &w.x);
    return w;
}

// exp(j phase), for a phase in 2^-64 turns.
inline complex fixed_turns(unsigned long long phase)
{
    if constexpr (sizeof(real) == 8)
        return half_turns((long long)phase * real(0x1p-63));
    else
        return half_turns(int(phase >> 32) * real(0x1p-31));
}
