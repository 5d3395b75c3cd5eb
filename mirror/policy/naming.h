#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace twinlog::mirror {

enum class NamingPolicy : std::uint8_t { prefixed, identity };

// What one flow calls things, by MirrorMaker 2's replication policies.
struct Naming {
  NamingPolicy policy = NamingPolicy::prefixed;
  std::string source;  // source.cluster.alias
  std::string target;  // target.cluster.alias
  std::string separator = ".";
  bool separator_in_internal_topics = true;

  [[nodiscard]] std::string remote_topic(std::string_view topic) const;
  // Whether the topic came from the target, directly or over several hops.
  [[nodiscard]] bool is_cycle(std::string_view topic) const;
  [[nodiscard]] bool is_internal(std::string_view topic) const;
  [[nodiscard]] bool is_heartbeats(std::string_view topic) const;

  [[nodiscard]] std::string checkpoints_topic() const;
  [[nodiscard]] std::string offset_syncs_topic(bool on_target) const;

  friend bool operator==(const Naming&, const Naming&) = default;
};

// What the sites show of where the source's topics came from.
struct OriginEvidence {
  friend bool operator==(const OriginEvidence&, const OriginEvidence&) = default;
};

inline constexpr std::string_view heartbeats_topic = "heartbeats";

}  // namespace twinlog::mirror
