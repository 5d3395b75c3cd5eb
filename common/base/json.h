#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/strong.h"

namespace twinlog {

// A JSON value. All JSON is written and parsed through this.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  // Written in this order.
  static constexpr std::size_t max_depth = 32;

  // NOLINTBEGIN(google-explicit-constructor, misc-explicit-constructor): documents are written as literals.
  Json() = default;
  Json(bool truth) : value_(truth) {}
  Json(std::integral auto number) : value_(static_cast<std::int64_t>(number)) {}
  Json(double number) : value_(number) {}
  Json(std::string text) : value_(std::move(text)) {}
  Json(std::string_view text) : value_(std::string{text}) {}
  Json(const char* text) : value_(std::string{text}) {}
  Json(Array items) : value_(std::move(items)) {}
  Json(Object members) : value_(std::move(members)) {}
  // One that is not known is null.
  Json(StrongInteger auto number) {
    if (number.known()) value_ = static_cast<std::int64_t>(number.value);
  }
  // NOLINTEND(google-explicit-constructor, misc-explicit-constructor)

  static Json array_of(const auto& items, const auto& convert) {
    Array converted;
    for (const auto& item : items) converted.emplace_back(convert(item));
    return converted;
  }
  static Json array_of(const auto& items) { return Array(items.begin(), items.end()); }

  // An object or an array. Throws a `malformed` Error that quotes nothing. A whole number above 2^63-1
  // becomes a double.
  static Json parse(std::string_view text);
  // On one line without blanks, or with a line for each item down to `levels`. Bytes that are not UTF-8
  // become U+FFFD, and a number that is not finite null.
  [[nodiscard]] std::string dump(std::size_t levels = 0) const;

  // Null if it is of another type: bool, std::int64_t, double, std::string, Array or Object.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&value_);
  }
  template <class T>
  [[nodiscard]] T value_or(T other) const {
    return as<T>() != nullptr ? *as<T>() : std::move(other);
  }
  [[nodiscard]] bool is_null() const { return value_.index() == 0; }
  // Each is null or empty if there is no such thing.
  const Json& operator[](std::string_view name) const;
  [[nodiscard]] const Array& items() const;
  [[nodiscard]] const Object& members() const;

 private:
  void write(std::string& out, std::size_t levels, std::size_t depth) const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> value_;
};

}  // namespace twinlog
