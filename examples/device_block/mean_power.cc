// A block of our own, which gives the mean power of every 16 samples. It reads them on
// the GPU, where the signal source has left them.
#include "kernel.h"

#include <gnuradio/gpudsp/device_block.h>
#include <gnuradio/gpudsp/signal_source.h>
#include <gnuradio/sync_block.h>
#include <gnuradio/top_block.h>

#include <iostream>

constexpr int length = 16;

class mean_power : public gr::gpudsp::device_block
{
public:
    mean_power()
        : device_block("mean_power",
                       gr::io_signature::make(1, 1, sizeof(gr_complex)),
                       gr::io_signature::make(1, 1, sizeof(float)),
                       config())
    {
    }

private:
    static gr::gpudsp::device_block_config config()
    {
        gr::gpudsp::device_block_config config;
        config.decimation = length;
#ifndef HAS_KERNEL
        config.device = "cpu";
#endif
        return config;
    }

    int
    work(int n, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override
    {
        const auto* in = static_cast<const gr_complex*>(inputs[0]);
        auto* out = static_cast<float*>(outputs[0]);
#ifdef HAS_KERNEL
        if (cuda_device() >= 0) {
            queue_mean_power(cuda_device(), cuda_stream(), in, out, n, length);
            return n;
        }
#endif
        for (int i = 0; i < n; i++) {
            out[i] = 0.0f;
            for (int k = 0; k < length; k++)
                out[i] += std::norm(*in++) / length;
        }
        return n;
    }
};

// An ordinary block, on the CPU.
class range_meter : public gr::sync_block
{
public:
    range_meter()
        : sync_block("range_meter",
                     gr::io_signature::make(1, 1, sizeof(float)),
                     gr::io_signature::make(0, 0, 0))
    {
    }

    int work(int n, gr_vector_const_void_star& inputs, gr_vector_void_star&) override
    {
        const auto* in = static_cast<const float*>(inputs[0]);
        for (int i = 0; i < n; i++) {
            least = std::min(least, in[i]);
            most = std::max(most, in[i]);
        }
        return n;
    }

    float least = INFINITY, most = 0.0f;
};

int main()
{
    // Every 16 samples of these two tones have a mean power of 3^2 + 4^2.
    gr::gpudsp::signal_source_config tones;
    tones.samp_rate = 16e6;
    tones.freqs_hz = { 1e6, -2e6 };
    tones.amplitudes = { 3.0, 4.0 };
    tones.n_samples = 16'000'000;

    const auto block = gnuradio::make_block_sptr<mean_power>();
    const auto meter = gnuradio::make_block_sptr<range_meter>();
    const auto graph = gr::make_top_block("example");
    graph->connect(gr::gpudsp::signal_source::make(tones), 0, block, 0);
    graph->connect(block, 0, meter, 0);
    graph->run();
    if (const auto cause = block->error()) {
        std::cerr << *cause << "\n";
        return 1;
    }
    std::cout.precision(5);
    std::cout << meter->nitems_read(0) << " means from " << meter->least << " to "
              << meter->most << ", made on the "
              << (block->cuda_device() >= 0 ? "GPU" : "CPU") << "\n";
}
