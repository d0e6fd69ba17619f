#include "blocks/correlator/corrections.h"

#include "runtime/core.h"

#include <algorithm>

namespace gr::gpudsp {

const std::array<corrections::named_field, 6> corrections::fields = { {
    { "offset_samples", &xcorr_corrections::offset_samples, -1e12, 1e12, 0.0 },
    { "delay_s", &xcorr_corrections::delay_s, -1e3, 1e3, 0.0 },
    { "delay_rate", &xcorr_corrections::delay_rate, -5e-4, 5e-4, 0.0 },
    { "phase_rad", &xcorr_corrections::phase_rad, -1e12, 1e12, 0.0 },
    { "phase_rate_rad_s", &xcorr_corrections::phase_rate_rad_s, -1e7, 1e7, 0.0 },
    { "gain", &xcorr_corrections::gain, 1e-15, 1e15, 1.0 },
} };

corrections::corrections(const xcorr_corrections& given, int ninputs) : d_ninputs(ninputs)
{
    for (const named_field& f : fields)
        (d_values.*f.values).assign(d_ninputs, f.usual);
    for (const named_field& f : fields)
        set(f.values, given.*f.values, 0.0);
}

void corrections::set(field which, std::vector<double> values, double now_s)
{
    const named_field& f =
        *std::find_if(fields.begin(), fields.end(), [&](const named_field& one) {
            return one.values == which;
        });
    if (values.empty())
        values.assign(d_ninputs, f.usual);
    if (values.size() != d_ninputs)
        refuse("xcorr: {} has {} values; give {}, one for each input",
               f.name,
               values.size(),
               d_ninputs);
    for (size_t i = 0; i < d_ninputs; i++)
        if (!(values[i] >= f.least && values[i] <= f.most))
            refuse("xcorr: {}[{}] is {}; use {:g} to {:g}",
                   f.name,
                   i,
                   values[i],
                   f.least,
                   f.most);
    d_values = at(now_s);
    d_since_s = now_s;
    d_values.*which = std::move(values);
}

xcorr_corrections corrections::at(double now_s) const
{
    xcorr_corrections moved = d_values;
    for (size_t i = 0; i < d_ninputs; i++) {
        moved.delay_s[i] += moved.delay_rate[i] * (now_s - d_since_s);
        moved.phase_rad[i] += moved.phase_rate_rad_s[i] * (now_s - d_since_s);
    }
    return moved;
}

bool corrections::need_the_rate() const
{
    return d_values.delay_s != std::vector<double>(d_ninputs) || have_rates();
}

bool corrections::have_offsets() const
{
    return d_values.offset_samples != std::vector<double>(d_ninputs);
}

bool corrections::have_rates() const
{
    const std::vector<double> zeros(d_ninputs);
    return d_values.delay_rate != zeros || d_values.phase_rate_rad_s != zeros;
}

std::vector<gpudsp_correction>
corrections::now(double now_s, const std::vector<track::motion>& tracked) const
{
    const xcorr_corrections v = at(now_s);
    std::vector<gpudsp_correction> each(d_ninputs);
    for (size_t i = 0; i < d_ninputs; i++)
        each[i] = { v.offset_samples[i],
                    v.delay_s[i] + tracked[i].value,
                    v.delay_rate[i] + tracked[i].rate,
                    v.phase_rad[i],
                    v.phase_rate_rad_s[i],
                    v.gain[i] };
    return each;
}

void corrections::calibrate(int input, const sighting& seen, double reference_gain)
{
    d_values.offset_samples[input] += seen.delay_left;
    d_values.phase_rad[input] =
        std::remainder(d_values.phase_rad[input] + seen.phase_left_rad, 2 * M_PI);
    const named_field& gain = fields.back();
    d_values.gain[input] =
        std::clamp(reference_gain * seen.found.gain, gain.least, gain.most);
}

void corrections::slip(int input, int64_t samples)
{
    d_values.offset_samples[input] += static_cast<double>(samples);
}

std::vector<int> bin_numbers(const xcorr_config& config)
{
    const int m = config.numchans;
    const bool is_complex =
        gpudsp_internal_sample_is_complex(core::sample_type(config.input_type));
    std::vector<int> numbers(is_complex ? m : m / 2 + 1);
    for (int k = 0; k < static_cast<int>(numbers.size()); k++)
        numbers[k] = config.shift ? k - m / 2 : is_complex && 2 * k >= m ? k - m : k;
    return numbers;
}

} // namespace gr::gpudsp
