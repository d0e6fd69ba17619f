#include "blocks/deinterleaver.h"

#include "runtime/scheduler/runners.h"
#include "tags/tuning.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

class deinterleaver_impl : public deinterleaver, public lockstep_block
{
public:
    deinterleaver_impl(int n_streams,
                       gpudsp_sample_type type,
                       const block_options& options)
        : gr::block(
              "gpudsp_deinterleaver",
              io_signature::make(
                  1, 1, n_streams * static_cast<int>(gpudsp_internal_sample_bytes(type))),
              scattered_outputs(
                  n_streams, n_streams, gpudsp_internal_sample_bytes(type))),
          lockstep_block(options, {}),
          d_splitter(core::make(queue(),
                                gpudsp_internal_splitter_create,
                                gpudsp_internal_splitter_destroy,
                                static_cast<uint32_t>(n_streams),
                                static_cast<uint32_t>(n_streams),
                                type,
                                type))
    {
        std::vector<uint32_t> columns(n_streams);
        std::iota(columns.begin(), columns.end(), 0);
        core::check(
            gpudsp_internal_splitter_set_columns(d_splitter.get(), columns.data()));
    }

private:
    void begin(bool) override
    {
        const auto all = targets();
        core::check(gpudsp_internal_splitter_set_targets(
            d_splitter.get(), all.data(), all.size()));
    }

    progress process(int available, int room) override
    {
        const int n = std::min(available, room);
        if (n == 0)
            return {};
        const std::vector<tag_t> tags = input_tags(0, nitems_read(0), nitems_read(0) + n);
        for (int port = 0; port < n_outputs(); port++) {
            write(port, n);
            for (const tag_t& tag : tags)
                send_tag(port, tag);
        }
        core::check(gpudsp_internal_splitter_scatter(
            d_splitter.get(), read(0, n), n, nitems_written(0), nullptr));
        return { n, n };
    }

    std::shared_ptr<gpudsp_internal_splitter> d_splitter;
};

} // namespace

deinterleaver::sptr deinterleaver::make(int n_streams,
                                        const std::string& input_type,
                                        const block_options& options)
{
    constexpr int most_streams = 1 << 16;
    if (n_streams < 1 || n_streams > most_streams)
        refuse("deinterleaver: n_streams is {}; use 1 to {}", n_streams, most_streams);
    return gnuradio::make_block_sptr<deinterleaver_impl>(
        n_streams, core::sample_type(input_type), options);
}

} // namespace gr::gpudsp
