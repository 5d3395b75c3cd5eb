#include "mirror/config/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

namespace twinlog::mirror {
namespace {

bool fits_wildcard(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  return star != std::string_view::npos && name.size() >= pattern.size() &&
         name.starts_with(pattern.substr(0, star)) && name.ends_with(pattern.substr(star + 1));
}

}  // namespace

const std::vector<const Key*>& all_keys() {
  static const std::vector<const Key*> keys = [] {
    std::vector<const Key*> all;
    for (const std::span<const KeyGroup> groups : {mirror_key_groups(), client_key_groups()}) {
      for (const KeyGroup& group : groups) {
        for (const Key& key : group.keys) all.push_back(&key);
      }
    }
    return all;
  }();
  return keys;
}

const Key* find_key(std::string_view name) {
  static const std::map<std::string_view, const Key*> by_name = [] {
    std::map<std::string_view, const Key*> index;
    for (const Key* key : all_keys()) index.emplace(key->name, key);
    return index;
  }();
  if (const auto exact = by_name.find(name); exact != by_name.end()) return exact->second;
  const auto family =
      std::ranges::find_if(all_keys(), [&](const Key* key) { return fits_wildcard(key->name, name); });
  return family == all_keys().end() ? nullptr : *family;
}

const Key& known_key(std::string_view name) {
  const Key* key = find_key(name);
  if (key == nullptr) throw std::logic_error(fmt::format("{} is not in the table of keys", name));
  return *key;
}

bool is_client_key(const Key& key) { return key.scope >= Scope::connection; }

}  // namespace twinlog::mirror
