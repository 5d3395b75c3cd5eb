#pragma once

// What the handlers of administrative requests share.

#include <set>

#include "engine/api/request_context.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

// Makes the change, or only decides it if the request asked for no more than validation.
Task<ApiError> apply_change(const RequestContext& context, const Metadata::Decide& decide,
                            bool validate_only = false);

bool may_create_topic(const RequestContext& context, std::string_view name);

// For fields of authorized operations: none for a caller who may not describe the cluster.
std::int32_t cluster_operations(const RequestContext& context);

// The keys that more than one item has.
template <class Item, class KeyOf>
auto repeated_keys(const std::vector<Item>& items, KeyOf key_of) {
  std::set<std::decay_t<std::invoke_result_t<KeyOf, const Item&>>> seen;
  auto repeated = seen;
  for (const Item& item : items) {
    const auto& key = std::invoke(key_of, item);
    if (!seen.insert(key).second) repeated.insert(key);
  }
  return repeated;
}

}  // namespace twinlog::engine
