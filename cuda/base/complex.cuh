// float2 and double2 as complex numbers, so that one template serves real and complex
// samples.
#pragma once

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

inline float2 as_complex(float v) { return { v, 0.0f }; }
inline float2 as_complex(float2 v) { return v; }
