/* What the audio picker's kernel and its CPU path share. Both C and NVRTC compile this.
 */
#ifndef GD_AUDIO_PICKER_ARGUMENTS_H
#define GD_AUDIO_PICKER_ARGUMENTS_H

enum { gd_picker_threads = 256 };

typedef struct {
    unsigned frame, stream;
} gd_audio_pick;

typedef struct {
    const float* audio;
    const gd_audio_pick* picks;
    short* out;
    unsigned long long n_picks;
    unsigned streams, frame_size;
} gd_picker_arguments;

static inline short
gd_picked_sample(const gd_picker_arguments* a, gd_audio_pick pick, unsigned sample)
{
    const unsigned long long row =
        (unsigned long long)pick.frame * a->frame_size + sample;
    const float value = 32767 * a->audio[row * a->streams + pick.stream];
    const float low = value > -32767 ? value : -32767; /* which a NaN becomes too */
    const float clipped = low < 32767 ? low : 32767;
    return (short)(clipped + (clipped < 0 ? -0.5f : 0.5f));
}

#endif
