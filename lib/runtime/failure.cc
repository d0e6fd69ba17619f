#include "runtime/failure.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace gr::gpudsp {

namespace {

using report = failure::report;

class untold_list
{
public:
    // It is never destroyed, since it is read at exit.
    static untold_list& of_process()
    {
        static auto* const list = new untold_list;
        return *list;
    }

    void add(const std::shared_ptr<const report>& made)
    {
        const std::lock_guard lock(d_mutex);
        if (d_process != getpid()) {
            d_process = getpid();
            d_reports.clear(); // those of a parent that forked
            on_exit(at_exit, this);
        }
        d_reports.push_back(made);
    }

    template <class Test>
    std::vector<report> take(Test is_wanted)
    {
        const std::lock_guard lock(d_mutex);
        std::vector<report> taken;
        for (auto at = d_reports.begin(); at != d_reports.end();) {
            const bool wanted = is_wanted(**at);
            if (wanted)
                taken.push_back(**at);
            at = wanted ? d_reports.erase(at) : at + 1;
        }
        return taken;
    }

private:
    // glibc lets a handler call exit(): the other handlers still run, and the last status
    // counts.
    static void at_exit(int status, void* list)
    {
        if (static_cast<untold_list*>(list)->d_process != getpid())
            return;
        const std::vector<report> untold = failure::tell_all();
        for (const report& one : untold)
            std::fprintf(
                stderr, "gpudsp: %s failed: %s\n", one.block.c_str(), one.cause.c_str());
        if (status == EXIT_SUCCESS && !untold.empty())
            std::exit(EXIT_FAILURE);
    }

    std::mutex d_mutex;
    std::vector<std::shared_ptr<const report>> d_reports;
    pid_t d_process = 0;
};

} // namespace

bool failure::keep(const report& made)
{
    const std::lock_guard lock(d_mutex);
    if (d_report)
        return false;
    d_report = std::make_shared<report>(made);
    untold_list::of_process().add(d_report);
    return true;
}

void failure::forget()
{
    const std::lock_guard lock(d_mutex);
    d_report.reset();
}

bool failure::has_happened() const
{
    const std::lock_guard lock(d_mutex);
    return d_report != nullptr;
}

std::optional<std::string> failure::tell() const
{
    const std::lock_guard lock(d_mutex);
    if (!d_report)
        return std::nullopt;
    untold_list::of_process().take(
        [this](const report& one) { return &one == d_report.get(); });
    return d_report->cause;
}

std::vector<report> failure::tell_all()
{
    return untold_list::of_process().take([](const report&) { return true; });
}

std::vector<report> failure::tell_failed_starts(const std::string& edge_list)
{
    return untold_list::of_process().take([&](const report& one) {
        return one.is_of_start && edge_list.find(one.block + ":") != std::string::npos;
    });
}

} // namespace gr::gpudsp
