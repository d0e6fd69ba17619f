// All of our inline PTX. NVRTC has no headers that would wrap it.
#pragma once

#include "base/complex.cuh"

inline complex* dynamic_shared_memory()
{
    extern __shared__ __align__(16) float2 dynamic_shared[];
    return reinterpret_cast<complex*>(dynamic_shared);
}

// Every kernel starts with this. From sm_90 on, we launch a kernel before the writes of
// the previous one are visible, which saves an H200 1.6 us, and this waits for them.
// Launching earlier still, with launch_dependents, was slower.
__forceinline__ void await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Loads through the read-only cache. Only for tables that no kernel writes.
template <class Word>
__forceinline__ Word from_table(const Word* place)
{
    return __ldg(place);
}

// Loads what an earlier kernel may have written. The compiler would be free to move an
// __ldg to before await_earlier_kernels().
template <class Word>
__forceinline__ Word from_input(const Word* place)
{
#if __CUDA_ARCH__ >= 900
    __builtin_assume(__isGlobal(place));
    return *place;
#else
    return __ldg(place);
#endif
}

// 1 / x to the last bit but one, in one instruction. x must not be a denormal number.
inline float quick_reciprocal(float x)
{
#if __CUDA_ARCH__ >= 800
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return __fdividef(1, x);
#endif
}

inline double quick_reciprocal(double x) { return 1 / x; }

// Two halves in a word, the first in its low bits.
inline float2 from_f16_pair(unsigned bits)
{
    float2 v;
    asm("{ .reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b; }"
        : "=f"(v.x), "=f"(v.y)
        : "r"(bits));
    return v;
}

inline unsigned f16_pair(float first, float second)
{
    unsigned bits;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(first), "f"(second));
#else
    asm("{ .reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2;"
        "mov.b32 %0, {a, b}; }"
        : "=r"(bits)
        : "f"(first), "f"(second));
#endif
    return bits;
}

inline unsigned bf16_pair(float first, float second)
{
#if __CUDA_ARCH__ >= 800
    unsigned bits;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(bits) : "f"(first), "f"(second));
    return bits;
#else
    const auto rounded = [](float v) {
        const unsigned bits = __float_as_uint(v);
        return v == v ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : 0x7fffu;
    };
    return rounded(first) | rounded(second) << 16;
#endif
}

inline void prefetch_to_l2(const void* address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Adds to a value in global memory, without waiting to load it. Floats that are denormal
// count as 0.
template <class Complex>
__forceinline__ void add_in_memory(Complex* place, Complex v)
{
#if __CUDA_ARCH__ >= 900 && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201
    if constexpr (sizeof(Complex) == 8) {
        asm volatile(
            "red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(place), "f"(v.x), "f"(v.y)
            : "memory");
        return;
    }
#endif
    atomicAdd(&place->x, v.x);
    atomicAdd(&place->y, v.y);
}

// Starts a copy from global to shared memory, which does not pass through registers.
// Before sm_80 it is an ordinary load and store.
template <class Word>
__forceinline__ void copy_async(Word* to_shared, const Word* from)
{
#if __CUDA_ARCH__ >= 800
    const auto to = unsigned(__cvta_generic_to_shared(to_shared));
    if constexpr (sizeof(Word) == 16) // only this size can bypass L1
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to),
                     "l"(from),
                     "n"(sizeof(Word)));
#else
    *to_shared = *from;
#endif
}

// The same, but it writes 0 and reads nothing unless `wanted`.
template <class Word>
__forceinline__ void copy_async_if(bool wanted, Word* to_shared, const Word* from)
{
#if __CUDA_ARCH__ >= 800
    const auto to = unsigned(__cvta_generic_to_shared(to_shared));
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to),
                 "l"(from),
                 "n"(sizeof(Word)),
                 "r"(wanted ? unsigned(sizeof(Word)) : 0));
#else
    *to_shared = wanted ? from_input(from) : Word{};
#endif
}

// Waits for this thread's copies.
inline void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Closes a batch: all the copies that this thread has started since the last batch.
inline void end_batch_of_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's batches but the latest few.
template <int Latest>
__forceinline__ void await_batches_but()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

// A warp adds A B to a 16 x 8 matrix, where A is 16 x 8 and B is 8 x 8. Only the leading
// 11 bits of each factor count. Lane 4 g + t gives entries t and t + 4 of A's row g
// (upper), of its row g + 8 (lower), and of B's column g. It has the sums of columns 2 t
// and 2 t + 1, in row g and then in row g + 8. Before sm_80 this is right but slow.
__forceinline__ void
add_tf32_product(float (&sums)[4], float2 upper, float2 lower, float2 column)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3},"
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(__float_as_uint(upper.x)),
          "r"(__float_as_uint(lower.x)),
          "r"(__float_as_uint(upper.y)),
          "r"(__float_as_uint(lower.y)),
          "r"(__float_as_uint(column.x)),
          "r"(__float_as_uint(column.y)));
#else
    const auto from_lane = [](float2 v, unsigned lane) {
        const unsigned long long both =
            (unsigned long long)__float_as_uint(v.y) << 32 | __float_as_uint(v.x);
        const auto bits = __shfl_sync(~0u, both & 0xffffe000ffffe000, lane);
        return float2{ __uint_as_float(bits), __uint_as_float(bits >> 32) };
    };
    const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    for (unsigned k = 0; k < 4; k++) {
        const float2 a[] = { from_lane(upper, 4 * g + k), from_lane(lower, 4 * g + k) };
        const float2 b[] = { from_lane(column, 8 * t + k),
                             from_lane(column, 8 * t + 4 + k) };
        for (int i = 0; i < 4; i++)
            sums[i] += a[i / 2].x * b[i % 2].x + a[i / 2].y * b[i % 2].y;
    }
#endif
}

#if __CUDA_ARCH__ >= 900
// Writes to the same place in the shared memory of a block of this cluster.
__forceinline__ void send_to_block(unsigned rank, float2* place, float2 v)
{
    unsigned to = __cvta_generic_to_shared(place);
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(to) : "r"(rank));
    asm volatile("st.shared::cluster.v2.f32 [%0], {%1, %2};" ::"r"(to), "f"(v.x), "f"(v.y)
                 : "memory");
}

__forceinline__ void send_to_block(unsigned rank, double2* place, double2 v)
{
    unsigned to = __cvta_generic_to_shared(place);
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(to) : "r"(rank));
    asm volatile("st.shared::cluster.v2.f64 [%0], {%1, %2};" ::"r"(to), "d"(v.x), "d"(v.y)
                 : "memory");
}

// A cluster's barrier, in two halves, so that other work can hide the wait.
inline void arrive_in_cluster() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
inline void await_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
#endif

// Returns `offset`, but hides from the optimiser how it was computed. Constants that are
// added to it later then stay immediates in the loads, and addresses made from it are not
// hoisted out of a loop, where they would take up registers.
inline long long opaque(long long offset)
{
    asm volatile("" : "+l"(offset));
    return offset;
}
