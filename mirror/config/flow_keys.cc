#include "mirror/config/flow_keys.h"

#include "common/config/values.h"

namespace twinlog::mirror {

FlowKeys::FlowKeys(Document& document, std::string source, std::string target)
    : document_(&document),
      source_(std::move(source)),
      target_(std::move(target)),
      prefix_(source_ + "->" + target_ + ".") {}

const Entry* FlowKeys::first_of(const std::vector<std::string>& prefixes, std::string_view name) const {
  const auto narrowness = [&](const std::string& prefix) {
    return static_cast<int>(!prefix.empty()) + static_cast<int>(prefix.starts_with(prefix_));
  };
  const Entry* winner = nullptr;
  int winners_narrowness = 0;
  for (const std::string& prefix : prefixes) {
    const Entry* entry = document_->find(prefix + std::string{name});
    if (entry == nullptr) continue;
    if (winner == nullptr) {
      winner = entry;
      winners_narrowness = narrowness(prefix);
    } else if (narrowness(prefix) > winners_narrowness && entry->value != winner->value) {
      document_->warn(*entry, fmt::format("has no effect, because {} on line {} beats it; remove one of them",
                                          winner->key, winner->line));
    }
  }
  return winner;
}

const Entry* FlowKeys::entry(std::string_view name) const {
  switch (known_key(name).scope) {
    case Scope::flow: return first_of({prefix_, ""}, name);
    case Scope::flow_only: return first_of({prefix_}, name);
    case Scope::worker: return first_of({"", target_ + "."}, name);
    case Scope::site: return first_of({target_ + "."}, name);
    default: return first_of({""}, name);
  }
}

std::vector<std::string> FlowKeys::client_prefixes(ClientRole role, const Key& key) const {
  const bool on_source = role == ClientRole::consumer || role == ClientRole::source_admin;
  const std::string site = (on_source ? source_ : target_) + ".";
  const std::string side = prefix_ + (on_source ? "source." : "target.");
  const bool spreads = key.scope == Scope::connection;
  if (role == ClientRole::producer) {
    std::vector<std::string> prefixes{prefix_ + "producer.override.", site + "producer."};
    if (spreads) prefixes.insert(prefixes.end(), {site, ""});
    return prefixes;
  }
  const std::string client = role == ClientRole::consumer ? "consumer." : "admin.";
  if (spreads) return {side + client, site + client, site, "", prefix_ + client, side + "cluster."};
  std::vector<std::string> prefixes{side + client, site + client, prefix_ + client};
  // It also does the work of the Connect worker's own clients, which take a site's keys as they stand.
  if (role == ClientRole::target_admin) prefixes.push_back(site);
  return prefixes;
}

const Entry* FlowKeys::client_entry(ClientRole role, std::string_view name) const {
  const Key& key = known_key(name);
  const bool belongs = key.scope == Scope::connection || key.scope == Scope::client ||
                       (key.scope == Scope::consumer && role == ClientRole::consumer) ||
                       (key.scope == Scope::producer && role == ClientRole::producer);
  return belongs ? first_of(client_prefixes(role, key), name) : nullptr;
}

std::optional<std::string> FlowKeys::stated(std::string_view name) const {
  const Entry* found = entry(name);
  return found == nullptr ? std::nullopt : document_->value(*found, known_key(name).type);
}

std::string FlowKeys::text(std::string_view name) const {
  return stated(name).value_or(std::string{known_key(name).fallback});
}

bool FlowKeys::boolean(std::string_view name) const { return properties::parse_boolean(text(name)) == true; }

std::int64_t FlowKeys::integer(std::string_view name) const {
  return properties::parse_integer(text(name)).value_or(0);
}

std::string FlowKeys::choice(std::string_view name) const { return properties::lower_case(text(name)); }

}  // namespace twinlog::mirror
