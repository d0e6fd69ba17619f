/* What the generator's kernel is given, and its random bits. C and NVRTC compile this. */
#ifndef GD_GENERATOR_ARGUMENTS_H
#define GD_GENERATOR_ARGUMENTS_H

enum { gd_generator_threads = 256, gd_generator_max_tones = 128 };

/* Only the one of the generator's precision is set, so that a kernel converts nothing. */
typedef union {
    float f32;
    double f64;
} gd_level;

/* Phases are in units of 2^-64 cycle, so they wrap by themselves and never drift. */
typedef struct {
    unsigned long long phase; /* at this call's first sample */
    unsigned long long step;
    gd_level amplitude;
} gd_tone;

typedef struct {
    void* out;
    unsigned long long* clipped;
    unsigned long long noise_index; /* of this call's first sample */
    unsigned n;
    unsigned n_tones;
    int type; /* a gpudsp_sample_type, for the CPU */
    gd_level noise_power;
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

/* Box-Muller's radius comes from the low half of the bits, as a number in (0, 1], and its
 * phase from the high half. So both precisions give the same noise, but for rounding. */
#define GD_UNIFORM(REAL, bits) (((REAL)(unsigned)(bits) + (REAL)0.5) * (REAL)0x1p-32)
#define GD_NOISE_PHASE(bits) ((bits) >> 32 << 32)

#endif
