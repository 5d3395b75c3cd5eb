#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "common/protocol/field.h"

namespace twinlog::protocol {

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

// Types that start with a length, where null is the length -1.
template <class T>
concept Sized = std::is_same_v<T, std::string> || std::is_same_v<T, Bytes> || is_vector<T>;

// Outside flexible versions a string's length has 16 bits, and any other has 32.
enum class LengthWidth : std::uint8_t { narrow, wide };
template <class T>
inline constexpr LengthWidth length_width =
    std::is_same_v<T, std::string> ? LengthWidth::narrow : LengthWidth::wide;

}  // namespace twinlog::protocol
