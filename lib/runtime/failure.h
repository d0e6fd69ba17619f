#pragma once

#include <gnuradio/gpudsp/options.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace gr::gpudsp {

// Why a block's run failed. Until someone has been told, the failure is also on a list of
// the process, which outlives the block. If any are left on it when the program exits,
// they are printed, and a status of 0 becomes 1.
class GPUDSP_BLOCK_API failure
{
public:
    struct report {
        std::string block; // as the flowgraph's edge_list() names it
        std::string cause;
        bool is_of_start;
    };

    // Later failures follow from the first, so only that is kept. Returns whether this is
    // the one.
    bool keep(const report& made);
    // For a new run.
    void forget();
    bool has_happened() const;
    // The cause, which has then been told.
    std::optional<std::string> tell() const;

    // Takes failures off the list, and returns them: all of them, or those in which a
    // block of this edge_list() could not start.
    static std::vector<report> tell_all();
    static std::vector<report> tell_failed_starts(const std::string& edge_list);

private:
    mutable std::mutex d_mutex;
    std::shared_ptr<const report> d_report;
};

} // namespace gr::gpudsp
