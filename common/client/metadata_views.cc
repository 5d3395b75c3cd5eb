#include "common/client/metadata_views.h"

#include <algorithm>
#include <map>
#include <set>
#include "common/base/require.h"

namespace twinlog::client {
namespace {

using protocol::MetadataResponse;
using TopicView = MetadataResponse::Topic;

void sort_view(MetadataView& view) {
  std::ranges::sort(view.response.topics, {}, &TopicView::name);
  for (TopicView& topic : view.response.topics)
    std::ranges::sort(topic.partitions, {}, &MetadataResponse::Partition::partition_index);
}

template <class Topics>
auto* find_topic_view(Topics& sorted, const std::optional<std::string>& name) {
  const auto found = std::ranges::lower_bound(sorted, name, {}, &TopicView::name);
  return found != sorted.end() && found->name == name ? &*found : nullptr;
}

// Epochs start again when a topic is recreated, so only those of one topic id compare.
std::size_t comparable_partitions(const TopicView& one, const TopicView* other) {
  if (other == nullptr || one.topic_id != other->topic_id) return 0;
  return std::min(one.partitions.size(), other->partitions.size());
}

bool has_higher_epoch(const MetadataView& one, const MetadataView& other) {
  for (const TopicView& topic : one.response.topics) {
    const TopicView* same = find_topic_view(other.response.topics, topic.name);
    for (std::size_t index = 0; index < comparable_partitions(topic, same); ++index) {
      if (topic.partitions[index].leader_epoch > same->partitions[index].leader_epoch) return true;
    }
  }
  return false;
}

std::set<Address> listed_in(const MetadataView& view) {
  std::set<Address> addresses;
  for (const auto& broker : view.response.brokers) addresses.insert(address_of(broker));
  return addresses;
}

// Whether `other` holds `one` to be alive, and `one` knows that `other` is not.
bool knows_of_fencing(const MetadataView& one, const MetadataView& other) {
  const std::set<Address> own = listed_in(one);
  const std::set<Address> others = listed_in(other);
  if (!others.contains(one.from)) return false;
  if (others.contains(other.from)) return !own.contains(other.from);
  // It was reached by another name, so it may be any broker that is gone.
  return !std::ranges::includes(own, others);
}

bool is_newer(const MetadataView& one, const MetadataView& other) {
  const bool is_ahead = has_higher_epoch(one, other);
  if (is_ahead != has_higher_epoch(other, one)) return is_ahead;
  return knows_of_fencing(one, other);
}

void add_view(MetadataView& merged, MetadataView view, bool is_outdated) {
  std::vector<TopicView>& topics = merged.response.topics;
  std::vector<TopicView> unknown;
  for (TopicView& topic : view.response.topics) {
    TopicView* own = find_topic_view(topics, topic.name);
    const std::size_t common = comparable_partitions(topic, own);
    for (std::size_t index = 0; index < common; ++index) {
      if (topic.partitions[index].leader_epoch > own->partitions[index].leader_epoch)
        own->partitions[index] = topic.partitions[index];
    }
    if (is_outdated || topic.error_code != protocol::ErrorCode::none) continue;
    if (own == nullptr) {
      unknown.push_back(std::move(topic));
    } else if (own->error_code == protocol::ErrorCode::unknown_topic_or_partition) {
      *own = std::move(topic);
    } else if (common > 0) {
      own->partitions.insert(own->partitions.end(),
                             topic.partitions.begin() + static_cast<std::ptrdiff_t>(common),
                             topic.partitions.end());
    }
  }
  if (unknown.empty()) return;
  std::ranges::move(unknown, std::back_inserter(topics));
  sort_view(merged);
}

}  // namespace

protocol::MetadataRequest metadata_request(const std::vector<std::string>& topics) {
  protocol::MetadataRequest request{.allow_auto_topic_creation = false};
  request.topics.emplace();
  for (const std::string& name : std::set(topics.begin(), topics.end()))
    request.topics->push_back({.name = name});
  return request;
}

Address address_of(const MetadataResponse::Broker& broker) {
  return {broker.host, static_cast<std::uint16_t>(broker.port)};
}

MetadataView merge_views(std::vector<MetadataView> views) {
  require(!views.empty());
  const std::optional<std::string> cluster = views.front().response.cluster_id;
  std::erase_if(views, [&](const MetadataView& view) { return view.response.cluster_id != cluster; });
  if (views.size() == 1) return std::move(views.front());
  for (MetadataView& view : views) sort_view(view);
  auto newest = views.begin();
  for (auto view = std::next(newest); view != views.end(); ++view) {
    if (is_newer(*view, *newest)) newest = view;
  }
  MetadataView merged = std::move(*newest);
  views.erase(newest);
  for (MetadataView& view : views) {
    const bool is_outdated = is_newer(merged, view);
    add_view(merged, std::move(view), is_outdated);
  }
  return merged;
}

std::vector<Address> across_racks(const std::vector<MetadataResponse::Broker>& brokers) {
  std::map<std::string, std::set<Address>> racks;
  for (const auto& broker : brokers) racks[broker.rack.value_or("")].insert(address_of(broker));
  std::vector<Address> order;
  while (!racks.empty()) {
    for (auto& [name, members] : racks) order.push_back(members.extract(members.begin()).value());
    std::erase_if(racks, [](const auto& rack) { return rack.second.empty(); });
  }
  return order;
}

}  // namespace twinlog::client
