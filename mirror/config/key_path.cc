#include "mirror/config/key_path.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include "common/base/require.h"

namespace twinlog::mirror {
namespace {

using Level = KeyPath::Level;

constexpr std::array<std::string_view, 7> qualifiers = {"source.",   "target.", "cluster.", "producer.",
                                                        "consumer.", "admin.",  "override."};

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> options) {
  return std::ranges::find(options, text) != options.end();
}

// The longest alias that `text` begins with, followed by `next`. Aliases may hold dots.
std::optional<std::string> take_alias(std::string_view& text, std::string_view next,
                                      const Topology& topology) {
  std::optional<std::string> longest;
  for (const std::string& alias : topology.sites) {
    const bool fits = text.starts_with(alias) && text.substr(alias.size()).starts_with(next);
    if (fits && (!longest || alias.size() > longest->size())) longest = alias;
  }
  if (longest) text.remove_prefix(longest->size() + next.size());
  return longest;
}

void take_level(std::string_view& text, const Topology& topology, KeyPath& path) {
  std::string_view rest = text;
  const std::optional<std::string> source = take_alias(rest, "->", topology);
  const std::optional<std::string> target = source ? take_alias(rest, ".", topology) : std::nullopt;
  if (source && target && *source != *target) {
    path.level = Level::flow;
    path.flow = {*source, *target};
    text = rest;
  } else if (const Key* whole = find_key(text); whole != nullptr && whole->name == text) {
    return;  // source.cluster.alias is a global key even where a site is called "source".
  } else if (const std::optional<std::string> site = take_alias(text, ".", topology)) {
    path.level = Level::site;
    path.site = *site;
  }
}

bool reaches_consumer(const KeyPath& path) {
  if (path.level == Level::site) return path.qualifier == "consumer.";
  return path.level == Level::flow && is_one_of(path.qualifier, {"consumer.", "source.consumer."});
}

bool reaches_producer(const KeyPath& path) {
  if (path.level == Level::site) return path.qualifier == "producer.";
  return path.level == Level::flow && path.qualifier == "producer.override.";
}

bool reaches_any_client(const KeyPath& path) {
  if (reaches_consumer(path) || reaches_producer(path)) return true;
  if (path.level == Level::site) return path.qualifier == "admin.";
  return path.level == Level::flow && is_one_of(path.qualifier, {"admin.", "source.admin.", "target.admin."});
}

// The keys that matter to the clients for a site's internal topics, which take them with no qualifier.
bool tunes_worker_clients(const Key& key) {
  return key.name == "client.id" || key.name.ends_with("timeout.ms");
}

bool mentions(const KeyPath& path, std::string_view word) {
  return path.qualifier.find(word) != std::string::npos;
}

// The flow that the writer most likely had in mind.
FlowName likely_flow(const KeyPath& path, const Topology& topology) {
  if (path.level == Level::flow) return path.flow;
  for (const FlowName* flow : {topology.flow_from(path.site), topology.flow_into(path.site)}) {
    if (flow != nullptr) return *flow;
  }
  if (!topology.enabled.empty()) return topology.enabled.front();
  return topology.sites.size() < 2 ? FlowName{"A", "B"} : FlowName{topology.sites[0], topology.sites[1]};
}

std::string client_spelling(const KeyPath& path, const FlowName& flow, const Topology& topology) {
  const Scope scope = path.key->scope;
  const bool for_consumer =
      scope == Scope::consumer || (scope != Scope::producer && mentions(path, "consumer"));
  const bool for_producer = scope == Scope::producer || mentions(path, "producer");
  if (path.level == Level::flow && for_consumer) return flow.prefix() + "source.consumer.";
  if (path.level == Level::flow && for_producer) return flow.prefix() + "producer.override.";
  const FlowName* inward = topology.flow_into(path.site);
  if (for_consumer) return flow.source + ".consumer.";
  if (for_producer) return (inward != nullptr ? inward->target : flow.target) + ".producer.";

  std::string site = mentions(path, "source") ? flow.source : flow.target;
  if (path.level == Level::site) site = path.site;
  if (mentions(path, "admin")) return site + ".admin.";
  if (scope == Scope::connection) return site + ".";
  return site + (site == flow.source && inward == nullptr ? ".consumer." : ".producer.");
}

}  // namespace

const FlowName* Topology::flow_from(std::string_view site) const {
  const auto found = std::ranges::find(enabled, site, &FlowName::source);
  return found == enabled.end() ? nullptr : &*found;
}

const FlowName* Topology::flow_into(std::string_view site) const {
  const auto found = std::ranges::find(enabled, site, &FlowName::target);
  return found == enabled.end() ? nullptr : &*found;
}

std::string KeyPath::prefix() const {
  if (level == Level::flow) return flow.prefix() + qualifier;
  return level == Level::site ? site + "." + qualifier : qualifier;
}

KeyPath parse_key_path(std::string_view spelling, const Topology& topology) {
  KeyPath path;
  take_level(spelling, topology, path);
  while ((path.key = find_key(spelling)) == nullptr) {
    const auto* next =
        std::ranges::find_if(qualifiers, [&](auto word) { return spelling.starts_with(word); });
    if (next == qualifiers.end()) break;
    path.qualifier += *next;
    spelling.remove_prefix(next->size());
  }
  path.name = spelling;
  return path;
}

bool has_effect(const KeyPath& path) {
  require(path.key != nullptr);
  const bool plain = path.qualifier.empty();
  switch (path.key->scope) {
    case Scope::file: return plain && path.level == Level::global;
    case Scope::flow: return plain && path.level != Level::site;
    case Scope::flow_only: return plain && path.level == Level::flow;
    case Scope::worker: return plain && path.level != Level::flow;
    case Scope::site: return plain && path.level == Level::site;
    case Scope::consumer: return reaches_consumer(path);
    case Scope::producer: return reaches_producer(path);
    case Scope::client:
      return reaches_any_client(path) ||
             (plain && path.level == Level::site && tunes_worker_clients(*path.key));
    case Scope::connection: break;
  }
  if (path.level == Level::flow && is_one_of(path.qualifier, {"source.cluster.", "target.cluster."}))
    return true;
  return reaches_any_client(path) || (plain && path.level != Level::flow);
}

std::string working_spelling(const KeyPath& path, const Topology& topology) {
  require(path.key != nullptr);
  const FlowName flow = likely_flow(path, topology);
  const FlowName* inward = topology.flow_into(path.site);
  const std::string target = inward != nullptr ? inward->target : flow.target;
  switch (path.key->scope) {
    case Scope::file: return path.name;
    case Scope::flow: {
      if (path.level == Level::global) return path.name;
      const bool of_new_topics = inward != nullptr && path.name.ends_with("replication.factor");
      return (of_new_topics ? *inward : flow).prefix() + path.name;
    }
    case Scope::flow_only: return flow.prefix() + path.name;
    case Scope::worker:
    case Scope::site: return target + "." + path.name;
    default: return client_spelling(path, flow, topology) + path.name;
  }
}

}  // namespace twinlog::mirror
