#include "engine/settings/key.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "common/config/values.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigType;
using ValidationError = std::optional<std::string>;

// Each type's syntax: how to read it, how to write it, and what Kafka calls it.
template <class T>
struct Syntax;

ValidationError check_bounds(double number, Bounds bounds) {
  if (number < bounds.least) return fmt::format("must be at least {:.0f}", bounds.least);
  if (number > bounds.most) return fmt::format("must be at most {:.0f}", bounds.most);
  return {};
}

template <class Integer>
ValidationError read_integer(std::string_view text, Bounds bounds, Integer& value) {
  const auto number = properties::parse_integer(text);
  if (!number) return "must be a whole number, with no unit";
  if (!std::in_range<Integer>(*number)) return "must fit in 32 bits";
  value = static_cast<Integer>(*number);
  return check_bounds(static_cast<double>(value), bounds);
}

template <>
struct Syntax<bool> {
  static constexpr ConfigType type = ConfigType::boolean;
  static std::string write(bool value) { return value ? "true" : "false"; }
  static ValidationError read(std::string_view text, Bounds /*bounds*/, bool& value) {
    const auto parsed = properties::parse_boolean(text);
    if (!parsed) return "must be true or false";
    value = *parsed;
    return {};
  }
};

template <std::signed_integral Integer>
struct Syntax<Integer> {
  static constexpr ConfigType type = sizeof(Integer) == 4 ? ConfigType::int32 : ConfigType::int64;
  static std::string write(Integer value) { return std::to_string(value); }
  static ValidationError read(std::string_view text, Bounds bounds, Integer& value) {
    return read_integer(text, bounds, value);
  }
};

// Kafka gives milliseconds 64 bits and larger units 32, so that they convert without overflow.
template <class Rep, class Period>
struct Syntax<std::chrono::duration<Rep, Period>> {
  using Time = std::chrono::duration<Rep, Period>;
  using Count = std::conditional_t<std::is_same_v<Time, Duration>, std::int64_t, std::int32_t>;

  static constexpr ConfigType type = Syntax<Count>::type;
  static std::string write(Time value) { return std::to_string(value.count()); }
  static ValidationError read(std::string_view text, Bounds bounds, Time& value) {
    Count count = 0;
    ValidationError complaint = read_integer(text, bounds, count);
    value = Time{count};
    return complaint;
  }
};

template <>
struct Syntax<double> {
  static constexpr ConfigType type = ConfigType::real;
  static std::string write(double value) { return fmt::format("{:#}", value); }
  static ValidationError read(std::string_view text, Bounds bounds, double& value) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || std::isnan(value)) return "must be a number";
    return check_bounds(value, bounds);
  }
};

template <>
struct Syntax<std::string> {
  static constexpr ConfigType type = ConfigType::string;
  static std::string write(const std::string& value) { return value; }
  static ValidationError read(std::string_view text, Bounds /*bounds*/, std::string& value) {
    value = text;
    return {};
  }
};

template <>
struct Syntax<std::vector<std::string>> {
  static constexpr ConfigType type = ConfigType::list;
  static std::string write(const std::vector<std::string>& value) {
    return fmt::to_string(fmt::join(value, ","));
  }
  static ValidationError read(std::string_view text, Bounds /*bounds*/, std::vector<std::string>& value) {
    value = properties::parse_list(text);
    return {};
  }
};

template <>
struct Syntax<CleanupPolicy> {
  static constexpr ConfigType type = ConfigType::list;
  static std::string write(CleanupPolicy value) {
    if (value.compact) return value.remove ? "compact,delete" : "compact";
    return value.remove ? "delete" : "";
  }
  static ValidationError read(std::string_view text, Bounds /*bounds*/, CleanupPolicy& value) {
    value = {.remove = false};
    for (const std::string& word : properties::parse_list(text)) {
      if (word != "compact" && word != "delete") return "must list delete, compact or both";
      (word == "compact" ? value.compact : value.remove) = true;
    }
    return {};
  }
};

template <>
struct Syntax<TimestampType> {
  static constexpr ConfigType type = ConfigType::string;
  static std::string write(TimestampType value) {
    return value == TimestampType::create_time ? "CreateTime" : "LogAppendTime";
  }
  static ValidationError read(std::string_view text, Bounds /*bounds*/, TimestampType& value) {
    value = text == "CreateTime" ? TimestampType::create_time : TimestampType::log_append_time;
    if (text != write(value)) return "must be CreateTime or LogAppendTime";
    return {};
  }
};

template <>
struct Syntax<std::optional<records::Codec>> {
  static constexpr ConfigType type = ConfigType::string;
  static std::string write(std::optional<records::Codec> value) {
    if (!value) return "producer";
    return std::string{*value == records::Codec::none ? "uncompressed" : records::name(*value)};
  }
  static ValidationError read(std::string_view text, Bounds /*bounds*/,
                              std::optional<records::Codec>& value) {
    value = records::parse_codec(text);
    if (text != write(value)) return "must be producer, uncompressed, gzip, snappy, lz4 or zstd";
    return {};
  }
};

}  // namespace

std::optional<std::string> Key::set(std::string_view text) const {
  return std::visit(
      [&]<class T>(T* target) {
        T value{};
        ValidationError complaint = Syntax<T>::read(properties::trim(text), bounds, value);
        if (!complaint) *target = std::move(value);
        return complaint;
      },
      member);
}

std::string Key::text() const {
  return std::visit([]<class T>(const T* value) { return Syntax<T>::write(*value); }, member);
}

protocol::ConfigType Key::type() const {
  return std::visit([]<class T>(const T* /*value*/) { return Syntax<T>::type; }, member);
}

const Key* find_key(const std::vector<Key>& keys, std::string_view name) {
  const auto found = std::ranges::find(keys, name, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

}  // namespace twinlog::engine
