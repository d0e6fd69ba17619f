/* A CPU path's reading of a call's input, joined to its history. */
#include "base/integers.h"
#include "base/samples.h"
#include "stream/history.h"

#include <string.h>

static size_t working_bytes(const gd_streams* streams, size_t samples)
{
    return samples * gd_sample_floats(streams->type) * sizeof(gd_real);
}

void gd_input_gather(const gd_streams* streams,
                     const gd_input* input,
                     size_t stream,
                     int64_t first,
                     int64_t count,
                     gd_real* to)
{
    const int64_t floats = (int64_t)gd_sample_floats(streams->type), end = first + count;
    const int64_t past = GD_MIN(GD_MAX(first, -input->n_history), end),
                  present = GD_MIN(GD_MAX(past, 0), end),
                  future = GD_MIN(GD_MAX(present, input->n_in), end);
    memset(to, 0, working_bytes(streams, (size_t)(past - first)));
    if (present > past)
        memcpy(to + (past - first) * floats,
               (const gd_real*)input->history +
                   ((int64_t)(stream + 1) * input->history_pitch + past) * floats,
               working_bytes(streams, (size_t)(present - past)));
    if (future > present) {
        const size_t stride = streams->interleaved ? input->n_streams : 1;
        const size_t index = stream * (streams->interleaved ? 1 : (size_t)input->n_in) +
                             (size_t)present * stride;
        gd_samples_to_real(streams->type,
                           (const char*)input->in +
                               index * gpudsp_internal_sample_bytes(streams->type),
                           stride,
                           (size_t)(future - present),
                           to + (present - first) * floats);
    }
    memset(to + (future - first) * floats,
           0,
           working_bytes(streams, (size_t)(end - future)));
}

void gd_input_move_history(const gd_streams* streams, const gd_input* input)
{
    const size_t kept = (size_t)input->next_n_history,
                 pitch = (size_t)input->history_pitch;
    for (size_t s = 0; kept > 0 && s < input->n_streams; s++)
        gd_input_gather(streams,
                        input,
                        s,
                        input->n_in - (int64_t)kept,
                        (int64_t)kept,
                        (gd_real*)((char*)input->next_history +
                                   working_bytes(streams, (s + 1) * pitch - kept)));
}
