#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace gr::gpudsp {

// An open file that closes itself.
class descriptor
{
public:
    explicit descriptor(int number = -1) : d_number(number) {}
    descriptor(descriptor&& other) noexcept : d_number(std::exchange(other.d_number, -1))
    {
    }
    descriptor& operator=(descriptor&& other) noexcept
    {
        std::swap(d_number, other.d_number);
        return *this;
    }
    ~descriptor()
    {
        if (is_open())
            ::close(d_number);
    }

    static descriptor copy_of(int number)
    {
        return descriptor(fcntl(number, F_DUPFD_CLOEXEC, 3));
    }
    bool is_open() const { return d_number >= 0; }
    int get() const { return d_number; }

private:
    int d_number;
};

} // namespace gr::gpudsp
