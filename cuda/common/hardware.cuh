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
