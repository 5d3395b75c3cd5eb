#pragma once

// The table of every key of a mirror file. Parsing, `check` and docs/configuration.md all read it.

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twinlog::mirror {

// Where a key works, for a flow A->B.
enum class Scope : std::uint8_t {
  file,        // k
  flow,        // k, A->B.k
  flow_only,   // A->B.k
  worker,      // k, B.k
  site,        // B.k
  connection,  // k, A.k, B.k, and wherever a client's key does
  client,      // For a consumer, a producer or an admin client.
  consumer,
  producer,
};

enum class Effect : std::uint8_t {
  applied,
  unneeded,  // Tunes machinery that Twinlog does not have. Accepted without a warning.
  missing,   // Asks for something that Twinlog does not do. Any value but an empty one gets a warning.
};

struct Type {
  enum class Kind : std::uint8_t {
    text,
    name,  // Text that is not empty.
    secret,
    boolean,
    integer,
    list,
    patterns,
    addresses,
    choice,
    java_class
  };

  Kind kind = Kind::text;
  std::string_view choices;  // Separated by commas. Classes have their full names.
  std::int64_t min = std::numeric_limits<std::int64_t>::min();
  std::int64_t max = std::numeric_limits<std::int64_t>::max();
};

namespace type {
inline constexpr Type text{};
inline constexpr Type name{.kind = Type::Kind::name};
inline constexpr Type secret{.kind = Type::Kind::secret};
inline constexpr Type boolean{.kind = Type::Kind::boolean};
inline constexpr Type list{.kind = Type::Kind::list};
inline constexpr Type patterns{.kind = Type::Kind::patterns};
inline constexpr Type addresses{.kind = Type::Kind::addresses};
inline constexpr Type integer{.kind = Type::Kind::integer};
constexpr Type at_least(std::int64_t min, std::int64_t max = std::numeric_limits<std::int32_t>::max()) {
  return {.kind = Type::Kind::integer, .min = min, .max = max};
}
inline constexpr Type replicas = at_least(-1, std::numeric_limits<std::int16_t>::max());
constexpr Type choice(std::string_view words) { return {.kind = Type::Kind::choice, .choices = words}; }
constexpr Type java_class(std::string_view names) {
  return {.kind = Type::Kind::java_class, .choices = names};
}
}  // namespace type

struct Key {
  std::string_view name;  // A "*" stands for a name of the user's choice.
  Scope scope = Scope::flow;
  Type type;
  std::string_view fallback;  // The value when the file gives none.
  std::string_view meaning;   // In Markdown.
  Effect effect = Effect::applied;
};

constexpr Key unneeded_key(std::string_view name, Scope scope, Type type) {
  return {.name = name, .scope = scope, .type = type, .effect = Effect::unneeded};
}

// Keys that the reference page lists together.
struct KeyGroup {
  std::string_view title;
  std::span<const Key> keys;
};

std::span<const KeyGroup> mirror_key_groups();
std::span<const KeyGroup> client_key_groups();
// Both kinds, in the order of the reference page.
const std::vector<const Key*>& all_keys();

// The key that `name`, which has no prefix, spells. Null if there is none.
const Key* find_key(std::string_view name);
// Throws std::logic_error for a name that the table lacks.
const Key& known_key(std::string_view name);
bool is_client_key(const Key& key);

// The tables of the reference page, in Markdown.
std::string key_reference();

}  // namespace twinlog::mirror
