#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"

namespace twinlog::mirror {

enum class NamingPolicy : std::uint8_t { prefixed, identity };

// How a name says that its topic came from another site: C.B.t came from B, as t, by way of C.
struct Upstream {
  std::string alias;
  std::string original;
  std::vector<std::string> hops;  // The last that it passed comes first.

  [[nodiscard]] const std::string& first_alias() const { return hops.empty() ? alias : hops.front(); }
};

// What one flow calls things, by MirrorMaker 2's replication policies. A name can mislead: TopicPolicy
// decides.
struct Naming {
  NamingPolicy policy = NamingPolicy::prefixed;
  std::string source;  // source.cluster.alias
  std::string target;  // target.cluster.alias
  std::string separator = ".";
  bool separator_in_internal_topics = true;

  [[nodiscard]] std::string remote_topic(std::string_view topic) const;
  // Nothing unless the alias is among the name's prefixes.
  [[nodiscard]] std::optional<Upstream> upstream(std::string_view topic, std::string_view alias) const;
  // Whether the name says that the topic came from the target, directly or over several hops.
  [[nodiscard]] bool is_cycle(std::string_view topic) const;
  [[nodiscard]] bool is_internal(std::string_view topic) const;
  [[nodiscard]] bool is_heartbeats(std::string_view topic) const;
  // Whether the name is one that a broker or a mirror gives a topic of its own, and no user can have.
  [[nodiscard]] bool is_reserved(std::string_view topic) const;
  // Whether only its records tell heartbeats or checkpoints of this name from a user's topic.
  [[nodiscard]] bool may_be_mirrors(std::string_view topic) const;

  [[nodiscard]] std::string checkpoints_topic() const;
  [[nodiscard]] std::string offset_syncs_topic(bool on_target) const;

  friend bool operator==(const Naming&, const Naming&) = default;
};

// Where a source topic came from, if its name suggests a loop. Only the source's own is copied.
struct TopicOrigin {
  enum class Kind : std::uint8_t {
    own,
    echo,     // It came from the target.
    loop,     // Likewise, though the aliases hide that.
    empty,    // Its first records will tell.
    unknown,  // It may be a user's topic that the target lacks.
  };

  Kind kind{};
  std::string reason;
  std::string cure;
  Uuid id;

  [[nodiscard]] bool is_certain() const { return kind != Kind::empty && kind != Kind::unknown; }
  friend bool operator==(const TopicOrigin&, const TopicOrigin&) = default;
};

// What a source topic holds, if its name suggests heartbeats or checkpoints.
struct TopicContents {
  Uuid id;
  bool is_users = false;
  bool is_certain = false;  // A record was read.

  friend bool operator==(const TopicContents&, const TopicContents&) = default;
};

// What the sites show of where the source's topics came from. A topic with no entry is judged by its name.
struct OriginEvidence {
  std::map<std::string, TopicOrigin> origins;
  std::map<std::string, TopicContents> contents;
  std::set<std::string> old_names;  // Topics whose copies exist under the name that MirrorMaker 2 gives them.
  bool is_one_cluster = false;      // Both aliases name the same cluster.
  // The ids of the clusters that the source mirrors from, by the alias and id of each state topic.
  std::map<std::pair<std::string, Uuid>, std::string> upstream_clusters;

  friend bool operator==(const OriginEvidence&, const OriginEvidence&) = default;
};

inline constexpr std::string_view heartbeats_topic = "heartbeats";

}  // namespace twinlog::mirror
