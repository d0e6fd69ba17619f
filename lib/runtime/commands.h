// The "cmd" message port, and numbers out of PMTs.
#pragma once

#include <gnuradio/logger.h>
#include <pmt/pmt.h>

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace gr::gpudsp {

// Nothing if the value is not a real number.
std::optional<double> as_number(const pmt::pmt_t& value);

// Each throws std::invalid_argument for a value of another kind.
double to_number(const pmt::pmt_t& value);
bool to_switch(const pmt::pmt_t& value); // a boolean or a number
// Any kind of sequence of numbers, or one number.
std::vector<double> to_numbers(const pmt::pmt_t& value);
std::vector<std::complex<double>> to_complex_numbers(const pmt::pmt_t& value);
std::vector<int> to_integers(const pmt::pmt_t& value);

// The one of those that suits a setter's parameter.
template <class Value>
Value from_pmt(const pmt::pmt_t& value)
{
    if constexpr (std::is_same_v<Value, bool>) {
        return to_switch(value);
    } else if constexpr (std::is_same_v<Value, double>) {
        return to_number(value);
    } else if constexpr (std::is_integral_v<Value>) {
        return to_integers(value).at(0);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        return pmt::write_string(value);
    } else if constexpr (std::is_same_v<Value, std::vector<int>>) {
        return to_integers(value);
    } else {
        const std::vector<double> numbers = to_numbers(value);
        return Value(numbers.begin(), numbers.end());
    }
}

// For a message that goes out.
pmt::pmt_t dictionary(const std::vector<std::pair<const char*, pmt::pmt_t>>& entries);
inline pmt::pmt_t from_numbers(const std::vector<double>& values)
{
    return pmt::init_f64vector(values.size(), values);
}

class commands
{
public:
    using handler = std::function<void(const pmt::pmt_t& value)>;

    void add(const std::string& key, handler call)
    {
        d_handlers.emplace_back(key, std::move(call));
    }

    // Takes a dictionary, or one (key . value) pair. Keys act in the order that they were
    // added, and one that fails is logged and changes nothing.
    void run(const pmt::pmt_t& message, gr::logger& logger) const;

private:
    std::vector<std::pair<std::string, handler>> d_handlers;
};

} // namespace gr::gpudsp
