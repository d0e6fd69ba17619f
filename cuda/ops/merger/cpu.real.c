#include "ops/merger/cpu.h"

#include "base/integers.h"
#include "base/samples.h"
#include "ops/merger/arguments.h"

enum { converted_at_once = 64 };

typedef struct {
    gd_real re, im;
} value;

/* Samples `first` onwards as values: in place if they are so, and else in `room`. */
static const value*
values_of(int input_type, const void* in, size_t first, size_t count, value* room)
{
    const gpudsp_sample_type type = (gpudsp_sample_type)input_type;
    if (type == (sizeof(gd_real) == 8 ? GPUDSP_CF64 : GPUDSP_CF32))
        return (const value*)in + first;
    gd_samples_to_complex(type,
                          (const char*)in + first * gpudsp_internal_sample_bytes(type),
                          count,
                          (gd_real*)room);
    return room;
}

void gd_merger_join(const void* arguments)
{
    const gd_join_arguments* a = arguments;
    const size_t pitch = a->out_pitch;
    value room[converted_at_once];
    for (size_t first = 0; first < a->n_frames; first += converted_at_once) {
        const size_t count = GD_MIN(a->n_frames - first, converted_at_once);
        for (size_t input = 0; input < a->n_inputs; input++) {
            const value* from =
                values_of(a->input_type, a->in[input], first, count, room);
            value* to = (value*)a->out + first * pitch + input;
            for (size_t i = 0; i < count; i++)
                to[i * pitch] = from[i];
        }
    }
}

void gd_merger_spread(const void* arguments)
{
    const gd_spread_arguments* a = arguments;
    value* out = a->out;
    for (size_t frame = 0; frame < a->n_frames; frame++) {
        for (size_t k = 0; k < a->width; k++) {
            value sum = { 0 }, room;
            for (int input = a->lists[k]; input >= 0;
                 input = a->lists[a->width + (size_t)input]) {
                const value* v = values_of(
                    a->input_type, a->in, frame * a->n_inputs + (size_t)input, 1, &room);
                sum = (value){ sum.re + v->re, sum.im + v->im };
            }
            *out++ = sum;
        }
    }
}
