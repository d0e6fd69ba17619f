// What the bindings of all blocks share. Each file in this folder defines a `binding`,
// and so adds itself to the module gpudsp_python.
#pragma once

#include <gnuradio/gpudsp/fallible_block.h>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <tuple>

namespace py = pybind11;
using namespace gr::gpudsp;

struct binding {
    // `define` is called when the module is imported.
    explicit binding(void (*define)(py::module&));
};

// A setter may wait for work(), and a Python block downstream needs the interpreter.
using without_gil = py::call_guard<py::gil_scoped_release>;

template <class Call>
auto call_without_gil(Call call)
{
    const py::gil_scoped_release others_may_run;
    return call();
}

// A count that is too large for an int is refused by name, as any other bad one is.
int narrow(const char* name, int64_t count);

constexpr py::ssize_t longest_list = 1 << 20; // but for taps and windows

// From None, a number or a flat sequence, for int, double or gr_complexd.
template <class Number>
std::vector<Number>
numbers(const char* name, const py::object& given, py::ssize_t most = longest_list);

// What Python passes for a field of a config, or for a setter's parameter.
template <class Field>
struct from_python {
    using given = Field;
    static Field convert(const char*, const given& value, py::ssize_t) { return value; }
    static py::object shown(const Field& value) { return py::cast(value); }
};

template <>
struct from_python<int> : from_python<int64_t> {
    static int convert(const char* name, int64_t value, py::ssize_t)
    {
        return narrow(name, value);
    }
};

template <>
struct from_python<std::optional<int>> : from_python<std::optional<int64_t>> {
    static std::optional<int> convert(const char* name, const given& value, py::ssize_t)
    {
        return value ? std::optional(narrow(name, *value)) : std::nullopt;
    }
};

template <class Number>
struct from_python<std::vector<Number>> {
    using given = py::object;
    static constexpr auto convert = &numbers<Number>;
    // No default has more than one value.
    static py::object shown(const std::vector<Number>& values)
    {
        return values.empty() ? py::none() : py::cast(values[0]);
    }
};

// A constructor's argument: how Python declares it, and how it gets into the config.
template <class Given, class Declared, class Store>
struct argument {
    using given = Given;
    Declared declared;
    Store store;
};

// For what from_python cannot convert. `store` takes the config, which has all earlier
// arguments by then, and the py::object.
template <class Store>
auto custom(py::arg_v declared, Store store)
{
    return argument<py::object, py::arg_v, Store>{ std::move(declared), store };
}

// `most` is the longest that a list may be.
template <class Config, class Field>
auto required(const char* name, Field Config::*field, py::ssize_t most = longest_list)
{
    using given = typename from_python<Field>::given;
    auto store = [=](Config& config, const given& value) {
        config.*field = from_python<Field>::convert(name, value, most);
    };
    return argument<given, py::arg, decltype(store)>{ py::arg(name), store };
}

// Its default is the one that the C++ config has.
template <class Config, class Field>
auto defaulted(const char* name, Field Config::*field, py::ssize_t most = longest_list)
{
    const auto plain = required(name, field, most);
    const Config defaults{};
    return argument<typename from_python<Field>::given, py::arg_v, decltype(plain.store)>{
        py::arg_v(name, from_python<Field>::shown(defaults.*field)), plain.store
    };
}

// The help on the arguments that block_class::arguments() adds.
std::string shared_help(bool has_input, bool has_samp_rate);

// A block that cannot do without it lists it among its own arguments.
enum class samp_rate_is { optional, required };

// The Python class of a block. It gets error(), clipped_count(), and whichever of
// set_samp_rate(), set_center_freq(), flush() and plan() the block has.
template <class Block, class Config, samp_rate_is Rate = samp_rate_is::optional>
class block_class
{
public:
    // `help` must end with the block's own arguments, since the shared ones follow.
    block_class(py::module& m, const char* name, const char* help)
        : d_class(m,
                  name,
                  (help + shared_help(has_input, Rate == samp_rate_is::optional)).c_str())
    {
        d_class.def(
            "error",
            [](const Block& block) { return block.error(); },
            "Why the block's latest run failed, or None.");
        method(
            "clipped_count",
            [](const Block& block) { return block.clipped_count(); },
            "The integer outputs that have clipped since the block was made.");
        if constexpr (has([](auto* b) -> decltype(b->set_samp_rate(0)) {}))
            setter("samp_rate", &Block::set_samp_rate, "The rate in Hz, from now on.");
        if constexpr (has([](auto* b) -> decltype(b->set_center_freq(0)) {}))
            setter(
                "center_freq", &Block::set_center_freq, "The centre in Hz, from now on.");
        if constexpr (has([](auto* b) -> decltype(b->flush()) {}))
            method("flush",
                   &Block::flush,
                   "Ends the open average now. Waits until the readers have it, for a "
                   "second at most.");
        if constexpr (has([](auto* b) -> decltype(void(b->plan())) {}))
            method("plan",
                   &Block::plan,
                   "The device and the method chosen, for people to read.");
    }

    // The constructor, from two tuples of arguments. The shared ones come after these.
    template <class Positional, class Keywords>
    block_class& arguments(const Positional& positional, const Keywords& keywords)
    {
        const auto with_positional = [&](const auto&... first) {
            std::apply(
                [&](const auto&... last) { constructor(std::tie(first...), last...); },
                std::tuple_cat(keywords, shared_arguments()));
        };
        std::apply(with_positional, positional);
        return *this;
    }

    // Defines set_NAME(NAME).
    template <class Value>
    block_class& setter(const char* name,
                        void (Block::*set)(Value),
                        const char* help,
                        py::ssize_t most = longest_list)
    {
        using way = from_python<std::decay_t<Value>>;
        const auto call = [=](Block& block, const typename way::given& given) {
            const auto value = way::convert(name, given, most);
            call_without_gil([&] { (block.*set)(value); });
        };
        return def((std::string("set_") + name).c_str(), call, py::arg(name), help);
    }

    // For a method whose arguments need no conversion. It runs without the GIL.
    template <class Method, class... Extra>
    block_class& method(const char* name, Method call, const Extra&... extra)
    {
        return def(name, call, extra..., without_gil());
    }

    template <class Function, class... Extra>
    block_class& def(const char* name, Function call, const Extra&... extra)
    {
        d_class.def(name, call, extra...);
        return *this;
    }

private:
    template <class Probe>
    static constexpr bool has(Probe)
    {
        return std::is_invocable_v<Probe, Block*>;
    }

    template <class Own>
    static auto finds_input(Own* config) -> decltype(config->input_type,
                                                     std::true_type());
    static std::false_type finds_input(...);
    static constexpr bool has_input =
        decltype(finds_input(static_cast<Config*>(nullptr)))::value;

    // A source takes samp_rate first, among its own.
    static auto shared_arguments()
    {
        const std::tuple device{ defaulted("device", &Config::device) };
        const std::tuple last{ defaulted("center_freq", &Config::center_freq),
                               defaulted("buffer_bytes", &Config::buffer_bytes),
                               defaulted("output_type", &Config::output_type) };
        if constexpr (has_input && Rate == samp_rate_is::required)
            return std::tuple_cat(
                device, std::tuple{ defaulted("input_type", &Config::input_type) }, last);
        else if constexpr (has_input)
            return std::tuple_cat(
                device,
                std::tuple{ defaulted("input_type", &Config::input_type),
                            defaulted("samp_rate", &Config::samp_rate) },
                last);
        else
            return std::tuple_cat(device, last);
    }

    template <class... First, class... Last>
    void constructor(std::tuple<const First&...> positional, const Last&... last)
    {
        const auto define = [&](const First&... first) {
            const auto make = [stores = std::tuple(first.store..., last.store...)](
                                  const typename First::given&... by_place,
                                  const typename Last::given&... by_name) {
                Config config;
                fill(config,
                     stores,
                     std::index_sequence_for<First..., Last...>(),
                     by_place...,
                     by_name...);
                return call_without_gil([&] { return Block::make(config); });
            };
            d_class.def(
                py::init(make), first.declared..., py::kw_only(), last.declared...);
        };
        std::apply(define, positional);
    }

    template <class Stores, size_t... index, class... Given>
    static void fill(Config& config,
                     const Stores& stores,
                     std::index_sequence<index...>,
                     const Given&... given)
    {
        (std::get<index>(stores)(config, given), ...);
    }

    py::class_<Block, gr::block, gr::basic_block, typename Block::sptr> d_class;
};
