/* What the generator's kernel is given, and its random bits. C and NVRTC compile this. */
#ifndef GD_GENERATOR_ARGUMENTS_H
#define GD_GENERATOR_ARGUMENTS_H

enum { gd_generator_threads = 256, gd_generator_max_tones = 128 };

/* Phases are in units of 2^-64 cycle, so they wrap by themselves and never drift. */
typedef struct {
    unsigned long long phase; /* at this call's first sample */
    unsigned long long step;
    float amplitude;
} gd_tone;

typedef struct {
    void* out;
    unsigned long long noise_index; /* of this call's first sample */
    unsigned n;
    unsigned n_tones;
    float noise_power;
    gd_tone tones[gd_generator_max_tones];
} gd_generator_arguments;

/* Output number `index` of the SplitMix64 generator. */
static inline unsigned long long gd_random_bits(unsigned long long index)
{
    unsigned long long z = (index + 1) * 0x9e3779b97f4a7c15ULL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
}

/* Box-Muller's radius comes from the low half of the bits, as a number in (0, 1]. */
static inline float gd_uniform(unsigned long long bits)
{
    return ((float)(unsigned)bits + 0.5f) * (1.0f / 4294967296.0f);
}

/* The high half of a phase, in half cycles from -1 to 1. */
static inline float gd_half_cycles(unsigned long long phase)
{
    return (float)(int)(phase >> 32) * (1.0f / 2147483648.0f);
}

#endif
