#ifndef INCLUDED_GPUDSP_DEVICE_BLOCK_H
#define INCLUDED_GPUDSP_DEVICE_BLOCK_H

#include <gnuradio/block.h>
#include <gnuradio/gpudsp/options.h>

namespace gr {
namespace gpudsp {

class block_runner;

struct device_block_config : block_options {
    int interpolation = 1; //!< so many output items...
    int decimation = 1;    //!< ...come of so many input items
};

/*!
 * \brief The base of your own block: a gr::sync_block whose items are on the GPU.
 *
 * Between this block and others on its device, samples are never copied. Any other block
 * may be connected too. Tags, messages, set_history() and set_output_multiple() work as
 * usual, and rx_rate and rx_time tags are made true for the output.
 *
 * An exception in work(), in a message handler or in one of the hooks is logged, ends
 * the stream, and is kept for error().
 */
class GPUDSP_BLOCK_API device_block : public gr::block
{
public:
    ~device_block() override;

    //! The number of the GPU, or -1 if the block runs on the CPU.
    int cuda_device() const;
    //! The block's cudaStream_t, in that GPU's primary context. Null on the CPU.
    void* cuda_stream() const;
    //! Why the block's latest run failed, if it did.
    std::optional<std::string> error() const;

    bool check_topology(int ninputs, int noutputs) override; //!< an override must call it
    bool start() final;
    bool stop() final;
    void forecast(int noutput_items, gr_vector_int& ninput_items_required) final;
    int general_work(int noutput_items,
                     gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) final;

protected:
    device_block(); //!< for interface classes that inherit virtually
    device_block(const std::string& name,
                 const io_signature::sptr& inputs,
                 const io_signature::sptr& outputs,
                 const device_block_config& config = {});

    /*!
     * \brief As gr::sync_block::work, but on a GPU the addresses are the GPU's.
     *
     * Queue the work on cuda_stream(), and return without waiting for it. noutput_items
     * is a multiple of the interpolation, and so must the result be, unless it is
     * WORK_DONE. Each input has noutput_items / interpolation * decimation items, after
     * history() - 1 older ones. An address is aligned only as its item's size implies.
     */
    virtual int work(int noutput_items,
                     gr_vector_const_void_star& input_items,
                     gr_vector_void_star& output_items) = 0;

    //! In the thread that will call work(), at each start() and unlock().
    virtual void on_start() {}
    //! In that thread, once the stream is idle. It follows on_start(), even a failed one.
    virtual void on_stop() {}

    void dispatch_msg(pmt::pmt_t which_port, pmt::pmt_t msg) override;

private:
    class sync_runner;
    friend class block_runner;
    std::unique_ptr<block_runner> d_runner;
};

} // namespace gpudsp
} // namespace gr

#endif
