// float2 as a complex number, so that one template serves real and complex samples.
#pragma once

inline float2 operator+(float2 a, float2 b) { return { a.x + b.x, a.y + b.y }; }
inline float2 operator-(float2 a, float2 b) { return { a.x - b.x, a.y - b.y }; }
inline float2 operator*(float a, float2 b) { return { a * b.x, a * b.y }; }
inline float2 operator*(float2 a, float b) { return b * a; }
inline float2 operator*(float2 a, float2 b)
{
    return { a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x };
}

inline float2 times_minus_j(float2 a) { return { a.y, -a.x }; }

// sum + a * b
inline float multiply_add(float a, float b, float sum) { return fmaf(a, b, sum); }
inline float2 multiply_add(float a, float2 b, float2 sum)
{
    return { fmaf(a, b.x, sum.x), fmaf(a, b.y, sum.y) };
}
inline float2 multiply_add(float2 a, float b, float2 sum)
{
    return multiply_add(b, a, sum);
}
inline float2 multiply_add(float2 a, float2 b, float2 sum)
{
    return multiply_add(a.y, float2{ -b.y, b.x }, multiply_add(a.x, b, sum));
}
