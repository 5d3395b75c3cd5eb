// One site's consumer groups.

#include <fmt/format.h>

#include "common/client/group_admin.h"
#include "common/client/groups.h"
#include "common/client/offsets.h"
#include "common/client/retry.h"
#include "console/api/on_site.h"
#include "tools/kafka_tools/admin/groups.h"

namespace twinlog::console {
namespace {

constexpr std::size_t most_groups = 5000;
constexpr std::size_t groups_at_once = 16;

struct ListedGroup {
  std::string name;
  std::optional<client::GroupDescription> description;  // None if it could not be read.
  client::CommittedOffsets committed;
};

// Unknown if the group has no offset, or the end of one of its partitions is unknown. The offsets of a
// deleted topic stay for a while, and count for nothing.
std::optional<std::int64_t> lag_of(const ListedGroup& group, const client::ListedOffsets& ends) {
  std::optional<std::int64_t> lag;
  for (const auto& [partition, committed] : group.committed) {
    const client::ListedOffset* end = mirror::find_in(ends, partition);
    if (end == nullptr || !committed.offset.known()) continue;
    if (!end->offset.known()) return std::nullopt;
    lag = lag.value_or(0) + std::max<std::int64_t>(end->offset - committed.offset, 0);
  }
  return lag;
}

Task<> read_group(client::Cluster& site, ListedGroup& group) {
  group.committed = co_await client::with_retries(client::fetch_committed_offsets, site, group.name);
  group.description = co_await client::with_retries(client::describe_group, site, group.name);
}

Task<client::ListedOffsets> ends_read_by(client::Cluster& site, const std::vector<ListedGroup>& groups) {
  const client::TopicLayouts topics = co_await site.describe_all();
  std::set<TopicPartition> read;
  for (const ListedGroup& group : groups) {
    for (const auto& [partition, committed] : group.committed) {
      if (topics.contains(partition.topic)) read.insert(partition);
    }
  }
  const std::vector<TopicPartition> partitions{read.begin(), read.end()};
  co_return co_await client::list_offsets(site, partitions, protocol::latest_timestamp);
}

Task<report::Report> show_groups(client::Cluster& site) {
  const client::GroupList list = co_await client::list_consumer_groups(site);
  report::Report output;
  if (list.failure) output.warnings.push_back(fmt::format("groups are missing: {}", list.failure->what()));
  if (list.groups.size() > most_groups)
    output.warnings.push_back(fmt::format("only the first {} groups are listed", most_groups));
  std::vector<ListedGroup> groups;
  for (const std::string& name : list.groups) {
    if (groups.size() < most_groups) groups.push_back({name});
  }
  const std::function<Task<>(std::size_t)> read = [&](std::size_t at) {
    return read_group(site, groups[at]);
  };
  const std::optional<Error> failure =
      co_await io::error_of(io::for_each_index(groups.size(), groups_at_once, read));
  if (failure) output.warnings.emplace_back(failure->what());
  const client::ListedOffsets ends = co_await ends_read_by(site, groups);

  report::Table& table = output.tables.emplace_back(report::Table{"groups"});
  for (const ListedGroup& group : groups) {
    const std::optional<client::GroupDescription>& described = group.description;
    std::set<std::string> topics;
    for (const auto& [partition, committed] : group.committed) topics.insert(partition.topic);
    table.add({{"group", group.name},
               {"state", described ? report::Cell{described->state} : report::Cell{}},
               {"members", described ? report::Cell{described->members.size()} : report::Cell{}},
               {"topics", report::some_of({topics.begin(), topics.end()})},
               {"lag", lag_of(group, ends)}});
  }
  co_return output;
}

Task<report::Report> show_group(client::Cluster& site, std::string group) {
  const std::optional<client::GroupDescription> described =
      co_await client::with_retries(client::describe_group, site, group);
  if (!described) throw Rejection(Status::not_found, fmt::format("{} has no such group", site.alias()));
  const mirror::admin::GroupChoice just_this{group};
  report::Report output =
      co_await mirror::admin::describe_groups(site, just_this, mirror::admin::GroupView::offsets);
  const report::Report members =
      co_await mirror::admin::describe_groups(site, just_this, mirror::admin::GroupView::members);
  output.facts = {{"state", described->state},
                  {"protocol", described->protocol},
                  {"coordinator", described->coordinator}};
  output.tables.push_back(members.tables.front());
  output.failures.insert(output.failures.end(), members.failures.begin(), members.failures.end());
  co_return output;
}

}  // namespace

std::vector<Route> group_routes() {
  return {{"GET",
           "/api/groups",
           Access::status,
           "A site's first 5,000 consumer groups, with their members and lag.",
           {site_parameter},
           {"groups"},
           [](const Call& call) { return on_site(call, show_groups); }},
          {"GET",
           "/api/group",
           Access::status,
           "A group's offsets and members on a site, as `twinlog groups --describe --json` prints them.",
           {site_parameter, {"group", "Its id.", Parameter::Type::string, true}},
           {"offsets", "members"},
           [](const Call& call) { return on_site(call, show_group, call.text("group")); }}};
}

}  // namespace twinlog::console
