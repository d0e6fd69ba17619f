/* Checking a configuration. */
#include "ops/synthesizer/shape.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "dsp/filter_bank.h"

enum { max_window = 1 << 28 }; /* samples in the frames that reach one output */

gpudsp_status gd_synthesizer_shape_of(const gpudsp_synthesizer_config* config,
                                      gd_synthesizer_shape* shape,
                                      gd_synthesis_filter* design)
{
    GD_TRY(gd_check_bank(GD_BANK_CONFIG(config, interpolation)));
    gpudsp_sample_type output_type;
    GD_TRY(
        gd_output_type_of(config->input_type, config->output_type, true, &output_type));
    const uint32_t channels = config->numchans,
                   hop = config->interpolation ? config->interpolation : channels;
    if (config->n_taps == 0)
        GD_TRY(gd_synthesis_filter_of(
            channels, hop, config->atten, config->passband, design));
    const size_t n_taps = config->n_taps ? config->n_taps : design->n_taps;
    const size_t depth = GD_DIVIDE_UP(n_taps, hop), most_depth = max_window / channels;
    if (depth > most_depth)
        return GD_REFUSE("%zu taps reach over %zu frames of %u channels; use at most %zu "
                         "taps, or oversample less",
                         n_taps,
                         depth,
                         channels,
                         most_depth * hop);
    *shape = (gd_synthesizer_shape){
        .channels = (int)channels,
        .hop = (int)hop,
        .depth = (int)depth,
        .batch = config->batch ? (int)config->batch : 1,
        .interleaved = config->layout == GPUDSP_INTERLEAVED && config->batch > 1,
        .complex_taps = config->tap_type == GPUDSP_COMPLEX_TAPS,
        .in_double = gd_in_double(config->input_type, output_type),
        .input_type = config->input_type,
        .output_type = output_type,
        .n_taps = n_taps,
    };
    return gd_check_kept("batch", config->batch, depth * channels);
}
