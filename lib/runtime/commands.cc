#include "runtime/commands.h"

#include "tags/tuning.h"

#include <climits>

namespace gr::gpudsp {

namespace {

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values)
{
    return std::vector<To>(values.begin(), values.end());
}

// The elements of a vector or a tuple, or any other value as one.
template <class Number, class Convert>
std::vector<Number> each(const pmt::pmt_t& value, Convert convert)
{
    if (!pmt::is_vector(value) && !pmt::is_tuple(value))
        return { convert(value) };
    std::vector<Number> numbers(pmt::length(value));
    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = convert(pmt::is_tuple(value) ? pmt::tuple_ref(value, i)
                                                  : pmt::vector_ref(value, i));
    return numbers;
}

// GRC's Variable to Message block sends a bare pair.
std::map<std::string, pmt::pmt_t> entries(pmt::pmt_t message)
{
    if (pmt::is_pair(message) && pmt::is_symbol(pmt::car(message)))
        message = pmt::list1(message);
    std::map<std::string, pmt::pmt_t> found;
    for (; pmt::is_pair(message) && pmt::is_pair(pmt::car(message));
         message = pmt::cdr(message))
        found.emplace(pmt::write_string(pmt::caar(message)), pmt::cdar(message));
    if (!pmt::is_null(message))
        refuse("a message is {:.60}; use a dictionary", pmt::write_string(message));
    return found;
}

} // namespace

std::optional<double> as_number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value))
        return static_cast<double>(pmt::to_uint64(value));
    if (pmt::is_real(value) || pmt::is_integer(value))
        return pmt::to_double(value);
    return std::nullopt;
}

double to_number(const pmt::pmt_t& value)
{
    const auto number = as_number(value);
    if (!number)
        refuse("{:.60} is not a real number", pmt::write_string(value));
    return *number;
}

bool to_switch(const pmt::pmt_t& value)
{
    return pmt::is_bool(value) ? pmt::to_bool(value) : to_number(value) != 0.0;
}

std::vector<double> to_numbers(const pmt::pmt_t& value)
{
    if (pmt::is_null(value))
        return {};
    if (pmt::is_f32vector(value))
        return converted<double>(pmt::f32vector_elements(value));
    if (pmt::is_f64vector(value))
        return pmt::f64vector_elements(value);
    if (pmt::is_s32vector(value))
        return converted<double>(pmt::s32vector_elements(value));
    if (pmt::is_s64vector(value))
        return converted<double>(pmt::s64vector_elements(value));
    return each<double>(value, to_number);
}

std::vector<std::complex<double>> to_complex_numbers(const pmt::pmt_t& value)
{
    using number = std::complex<double>;
    if (pmt::is_c32vector(value))
        return converted<number>(pmt::c32vector_elements(value));
    if (pmt::is_c64vector(value))
        return pmt::c64vector_elements(value);
    if (pmt::is_uniform_vector(value))
        return converted<number>(to_numbers(value));
    return each<number>(value, [](const pmt::pmt_t& one) {
        return number(pmt::is_complex(one) ? pmt::to_complex(one) : to_number(one));
    });
}

std::vector<int> to_integers(const pmt::pmt_t& value)
{
    std::vector<int> integers;
    for (const double number : to_numbers(value)) {
        if (number != std::floor(number) || std::abs(number) > INT_MAX)
            refuse("{} is not a 32-bit integer", number);
        integers.push_back(static_cast<int>(number));
    }
    return integers;
}

pmt::pmt_t dictionary(const std::vector<std::pair<const char*, pmt::pmt_t>>& entries)
{
    pmt::pmt_t made = pmt::make_dict();
    for (const auto& [key, value] : entries)
        made = pmt::dict_add(made, pmt::mp(key), value);
    return made;
}

void commands::run(const pmt::pmt_t& message, gr::logger& logger) const
{
    std::map<std::string, pmt::pmt_t> left;
    try {
        left = entries(message);
    } catch (const std::exception& error) {
        logger.error("cmd: {:s}", error.what());
    }
    std::string known;
    for (const auto& [key, call] : d_handlers) {
        known += (known.empty() ? "" : ", ") + key;
        try {
            if (const auto entry = left.extract(key))
                call(entry.mapped());
        } catch (const std::exception& error) {
            logger.error("cmd: {:s} is unchanged: {:s}", key, error.what());
        }
    }
    for (const auto& entry : left)
        logger.error("cmd: there is no key '{:s}'; use {:s}", entry.first, known);
}

} // namespace gr::gpudsp
