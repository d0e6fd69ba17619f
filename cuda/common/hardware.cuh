// All of our inline PTX. NVRTC has no headers that would wrap it.
#pragma once

inline float2* dynamic_shared_memory()
{
    extern __shared__ __align__(16) float2 dynamic_shared[];
    return dynamic_shared;
}

inline void prefetch_to_l2(const void* address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

#if __CUDA_ARCH__ >= 900

// The blocks of a cluster can write to each other's shared memory.
namespace cluster {

inline unsigned remote(const void* local, unsigned rank)
{
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(unsigned(__cvta_generic_to_shared(local))), "r"(rank));
    return address;
}

// base[offset] = v, in the block of that rank.
inline void store(float2* base, int offset, unsigned rank, float2 v)
{
    asm volatile("st.shared::cluster.v2.f32 [%0], {%1, %2};" ::"r"(remote(base, rank) +
                                                                   8 * offset),
                 "f"(v.x),
                 "f"(v.y));
}

inline void store(float* base, int offset, unsigned rank, float v)
{
    asm volatile(
        "st.shared::cluster.f32 [%0], %1;" ::"r"(remote(base, rank) + 4 * offset),
        "f"(v));
}

// The two halves of a barrier. Only arrive_with_writes makes earlier writes visible.
inline void arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
inline void arrive_with_writes()
{
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
}
inline void wait() { asm volatile("barrier.cluster.wait.acquire;" ::: "memory"); }

} // namespace cluster

#endif
