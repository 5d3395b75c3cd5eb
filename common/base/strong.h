#pragma once

#include <compare>
#include <cstdint>

namespace twinlog {

// An integer that converts to and from nothing implicitly. -1 is Kafka's "none", and the default.
template <class Tag, class Integer>
struct Strong {
  using Representation = Integer;

  constexpr Strong() = default;
  constexpr explicit Strong(Integer number) : value(number) {}
  [[nodiscard]] constexpr bool known() const { return value >= 0; }
  friend constexpr auto operator<=>(Strong, Strong) = default;

  Integer value = -1;
};

// A place in a log. Places of one kind subtract to a count of offsets; kinds never mix.
template <class Tag>
struct Position : Strong<Tag, std::int64_t> {
  using Strong<Tag, std::int64_t>::Strong;

  friend constexpr Position operator+(Position at, std::int64_t count) { return Position{at.value + count}; }
  friend constexpr Position operator-(Position at, std::int64_t count) { return Position{at.value - count}; }
  friend constexpr std::int64_t operator-(Position end, Position start) { return end.value - start.value; }
};

template <class T>
concept StrongInteger = requires { typename T::Representation; };

}  // namespace twinlog
