#include "blocks/scanner/archive.h"

#include <spdlog/fmt/fmt.h>

#include <array>
#include <cmath>
#include <cstring>
#include <ctime>
#include <stdexcept>
#include <tuple>

namespace gr::gpudsp {

namespace {

constexpr off_t header_bytes = 44;
constexpr const char* log_name = "log.csv";

// Gives the count of bytes written. If that is short, errno says why.
size_t write_at(const descriptor& file, const void* bytes, size_t n, off_t at)
{
    size_t done = 0;
    while (done < n) {
        const ssize_t more = pwrite(file.get(),
                                    static_cast<const char*>(bytes) + done,
                                    n - done,
                                    at + static_cast<off_t>(done));
        if (more < 0 && errno != EINTR)
            break;
        done += std::max<ssize_t>(more, 0);
    }
    return done;
}

bool write_header(const descriptor& file, double audio_rate_hz, uint64_t samples)
{
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    const auto word = [](const char* text) {
        uint32_t value = 0;
        std::memcpy(&value, text, sizeof value);
        return value;
    };
    const auto rate = static_cast<uint32_t>(audio_rate_hz);
    const auto bytes = static_cast<uint32_t>(samples * sizeof(int16_t));
    constexpr uint32_t mono_pcm = 1 | 1 << 16, two_bytes_of_16_bits = 2 | 16 << 16;
    const std::array<uint32_t, header_bytes / 4> header = {
        word("RIFF"), bytes + 36, word("WAVE"),         word("fmt "), 16,   mono_pcm,
        rate,         2 * rate,   two_bytes_of_16_bits, word("data"), bytes
    };
    return write_at(file, header.data(), header_bytes, 0) == header_bytes;
}

// To the millisecond. `format` is strftime's, for the whole seconds.
std::string utc_text(double unix_time_s, const char* format)
{
    const int64_t milliseconds = std::llround(unix_time_s * 1000);
    const time_t seconds = milliseconds / 1000;
    tm parts{};
    std::array<char, 64> text{};
    if (gmtime_r(&seconds, &parts))
        static_cast<void>(strftime(text.data(), text.size(), format, &parts));
    return fmt::format("{}.{:03d}Z", text.data(), milliseconds % 1000);
}

// With no exponent, and no zeros at the end.
std::string plain(double value, int decimals)
{
    std::string text = fmt::format("{:.{}f}", value, decimals);
    text.erase(text.find_last_not_of('0') + 1);
    text.erase(text.find_last_not_of('.') + 1);
    return text == "-0" ? "0" : text;
}

} // namespace

archive::archive(const scanner_config& config,
                 const std::string& folder,
                 int log_descriptor)
    : d_config(config),
      d_folder_name(folder),
      d_folder(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC))
{
    if (!d_folder.is_open())
        fail("", errno);
    d_log = descriptor::copy_of(log_descriptor);
}

void archive::fail(const std::string& name, int error) const
{
    throw std::runtime_error(
        fmt::format("cannot write {}/{}: {}", d_folder_name, name, std::strerror(error)));
}

const scanned_channel& archive::channel_of(const transmission& heard) const
{
    return d_config.groups[heard.group].channels[heard.channel];
}

size_t archive::longest_row(const transmission& heard) const
{
    const scanned_channel& channel = channel_of(heard);
    return 256 + channel.file_label.size() + channel.log_label.size();
}

descriptor archive::create(file& made, const transmission& heard)
{
    const size_t owed_bytes = d_owed_bytes + longest_row(heard);
    const off_t log_bytes = lseek(d_log.get(), 0, SEEK_END);
    // Some file systems cannot reserve. There a file goes if its row does not fit.
    if (fallocate(d_log.get(),
                  FALLOC_FL_KEEP_SIZE,
                  log_bytes,
                  static_cast<off_t>(owed_bytes)) &&
        (errno == ENOSPC || errno == EDQUOT))
        fail(log_name, errno);

    const std::string& label = channel_of(heard).file_label;
    const std::string stem =
        fmt::format("{}_{}MHz{}{}",
                    heard.unix_time_s ? utc_text(*heard.unix_time_s, "%Y%m%dT%H%M%S")
                                      : fmt::format("{:010.3f}s", heard.start_s),
                    plain(heard.freq_hz / 1e6, 6),
                    label.empty() ? "" : "_",
                    label);
    for (int count = 1;; count++) {
        const std::string name =
            count == 1 ? stem + ".wav" : fmt::format("{}-{}.wav", stem, count);
        descriptor opened(openat(
            d_folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        if (opened.is_open()) {
            made.name = name;
            d_owed_bytes = owed_bytes;
            return opened;
        }
        if (errno != EEXIST)
            fail(name, errno);
    }
}

// The header follows the samples, so it never claims more than there are.
void archive::append(file& to,
                     const transmission& heard,
                     const std::vector<int16_t>& audio)
{
    if (std::exchange(to.is_broken, true))
        return;
    const bool is_new = to.name.empty();
    const descriptor opened =
        is_new ? create(to, heard)
               : descriptor(openat(
                     d_folder.get(), to.name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
    if (!opened.is_open() && errno == ENOENT) { // the user has taken it away
        to.samples = 0;
        return;
    }
    if (!opened.is_open() || (is_new && !write_header(opened, d_config.audio_rate_hz, 0)))
        fail(to.name, errno);

    const auto end = [&] { return header_bytes + static_cast<off_t>(2 * to.samples); };
    const size_t bytes = audio.size() * sizeof(int16_t);
    const size_t done = write_at(opened, audio.data(), bytes, end());
    int error = done < bytes ? errno : 0;
    if (write_header(opened, d_config.audio_rate_hz, to.samples + done / 2))
        to.samples += done / 2;
    else
        error = errno;
    if (error)
        fail(to.name, ftruncate(opened.get(), end()) == 0 ? error : errno);
    to.is_broken = false;
}

void archive::remove(file& unwanted)
{
    unlinkat(d_folder.get(), std::exchange(unwanted.name, "").c_str(), 0);
}

bool archive::finish(file& whole, transmission& heard)
{
    if (whole.name.empty())
        return false;
    d_owed_bytes -= longest_row(heard);
    if (whole.samples == 0) {
        remove(whole);
        return false;
    }
    heard.duration_s = static_cast<double>(whole.samples) / d_config.audio_rate_hz;
    std::string flags;
    for (const auto& [is_set, word] : { std::pair(heard.is_cut || whole.is_broken, "cut"),
                                        std::pair(heard.is_untimed, "untimed"),
                                        std::pair(heard.is_backdated, "backdated") })
        if (is_set)
            flags += (flags.empty() ? "" : " ") + std::string(word);
    const std::string row = fmt::format(
        "{},{},{},{:.1f},{},{},{},{},{}\n",
        plain(heard.start_s, 6),
        plain(heard.duration_s, 6),
        plain(heard.freq_hz, 3),
        heard.snr_db,
        whole.name,
        channel_of(heard).log_label,
        d_config.groups[heard.group].mode,
        heard.unix_time_s ? utc_text(*heard.unix_time_s, "%Y-%m-%dT%H:%M:%S") : "",
        flags);
    const off_t log_bytes = lseek(d_log.get(), 0, SEEK_END);
    if (write_at(d_log, row.data(), row.size(), log_bytes) < row.size()) {
        const int error = errno;
        remove(whole);
        fail(log_name, ftruncate(d_log.get(), log_bytes) == 0 ? error : errno);
    }
    return true;
}

// Truncating gives back the room that was reserved. If it fails, that is only wasted.
void archive::close()
{
    std::ignore = ftruncate(d_log.get(), lseek(d_log.get(), 0, SEEK_END));
    d_log = descriptor();
}

} // namespace gr::gpudsp
