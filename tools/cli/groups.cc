#include "tools/kafka_tools/admin/groups.h"

#include "common/config/values.h"
#include "tools/cli/flow_command.h"
#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::cli {
namespace {

constexpr const char* any_state = "all";
constexpr std::string_view destinations =
    "--to-earliest --to-latest --to-current --to-offset --shift-by --to-datetime --by-duration --from-file";

struct GroupsOptions : SiteOptions {
  bool list = false;
  bool describe = false;
  bool remove = false;
  bool resets = false;
  bool removes_offsets = false;
  std::vector<std::string> groups;
  bool all_groups = false;
  std::vector<std::string> topics;
  bool all_topics = false;
  bool offsets = false;
  bool members = false;
  bool verbose = false;
  std::string state;
  bool to_earliest = false;
  bool to_latest = false;
  bool to_current = false;
  std::string to_offset;
  std::string shift_by;
  std::string to_datetime;
  std::string by_duration;
  std::string from_file;
  bool dry_run = false;
  bool execute = false;
  bool exports = false;
};

// As in Kafka's tool, a time without a zone is in UTC.
Timestamp datetime_of(const std::string& text) {
  constexpr std::size_t date_size = 10;
  const bool has_zone = text.find_first_of("Z+-", date_size) != std::string::npos;
  return time_of(has_zone ? text : text + 'Z', "--to-datetime");
}

admin::Destination destination_of(const GroupsOptions& options) {
  using enum admin::Destination::Kind;
  if (options.to_earliest) return {earliest};
  if (options.to_latest) return {latest};
  if (const auto number = number_of(options.to_offset, "--to-offset", 0)) return {offset, *number};
  if (const auto number = number_of(options.shift_by, "--shift-by", -admin::max_count))
    return {shift, *number};
  if (!options.to_datetime.empty()) return {.kind = time, .time = datetime_of(options.to_datetime)};
  if (!options.by_duration.empty())
    return {.kind = time,
            .time = std::max(Timestamp{}, wall_now() - admin::parse_period(options.by_duration))};
  return {current};
}

admin::Reset reset_of(const GroupsOptions& options, const std::vector<Argument>& own) {
  allow_only(
      own, "--reset-offsets",
      fmt::format("--group --all-groups --topic --all-topics --dry-run --execute --export {}", destinations));
  one_of(own, destinations);
  one_of(own, "--topic --all-topics --from-file");
  at_most_one_of(own, "--dry-run --execute");
  admin::Reset reset{.partitions = admin::choose_partitions(options.topics),
                     .to = destination_of(options),
                     .executes = options.execute,
                     .exports = options.exports};
  if (!options.from_file.empty())
    reset.plan = admin::parse_plan(properties::read_file(options.from_file), options.from_file);
  return reset;
}

admin::GroupView view_of(const GroupsOptions& options, const std::vector<Argument>& own) {
  allow_only(own, "--describe", "--group --all-groups --offsets --members --state --verbose");
  at_most_one_of(own, "--offsets --members --state");
  if (options.state.empty()) return options.members ? admin::GroupView::members : admin::GroupView::offsets;
  if (options.state != any_state) throw Error("with --describe, --state takes no value");
  return admin::GroupView::state;
}

report::Report act(const GroupsOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--list --describe --delete --reset-offsets --delete-offsets");
  if (options.list) {
    allow_only(own, action, "--state");
    std::optional<std::vector<std::string>> states;
    if (!options.state.empty())
      states = properties::parse_list(options.state == any_state ? "" : options.state);
    return admin::ask_once(site, admin::list_groups, states);
  }
  one_of(own, "--group --all-groups");
  const admin::GroupChoice groups{options.groups.begin(), options.groups.end()};
  if (groups.contains("")) throw Error("--group is empty");
  if (options.describe) return admin::ask_once(site, admin::describe_groups, groups, view_of(options, own));
  if (options.resets) return admin::ask_once(site, admin::reset_offsets, groups, reset_of(options, own));
  if (options.remove) {
    allow_only(own, action, "--group --all-groups");
    return admin::ask_once(site, admin::remove_groups, groups);
  }
  allow_only(own, action, "--group --topic");
  if (options.topics.empty()) throw Error("--delete-offsets needs --topic");
  return admin::ask_once(site, admin::remove_offsets, groups, admin::choose_partitions(options.topics));
}

}  // namespace

Command groups_command() {
  const auto options = std::make_shared<GroupsOptions>();
  const std::vector<Argument> own{
      {"--list", "List consumer groups, one to a line.", &options->list},
      {"--describe", "Show committed offsets and lag, members, or states.", &options->describe},
      {"--delete", "Delete groups that have no members.", &options->remove},
      {"--reset-offsets", "Move groups that have no members. Needs --execute to take effect.",
       &options->resets},
      {"--delete-offsets", "Forget a group's committed offsets on a topic.", &options->removes_offsets},
      repeatable("--group", "A group's name.", options->groups),
      {"--all-groups", "Every consumer group.", &options->all_groups},
      repeatable("--topic", "A topic, or some of its partitions, as in orders:0,2.", options->topics),
      {"--all-topics", "Every partition on which the group has a committed offset.", &options->all_topics},
      {"--offsets", "Describe committed offsets and lag, which is the default.", &options->offsets},
      {"--members", "Describe members and what they are assigned.", &options->members},
      {"--verbose", "No effect: assignments are always shown.", &options->verbose},
      with_optional_value(
          {"--state", "Show states. With --list, only those given, as in stable,empty.", &options->state},
          any_state),
      {"--to-earliest", "To the start of each partition.", &options->to_earliest},
      {"--to-latest", "To its end.", &options->to_latest},
      {"--to-current", "To where the group is, or else the end.", &options->to_current},
      {"--to-offset", "To this offset.", &options->to_offset},
      {"--shift-by", "By this many offsets; backwards if negative.", &options->shift_by},
      {"--to-datetime", "To a time such as 2026-03-01T12:00:00.000, in UTC unless it has a zone.",
       &options->to_datetime},
      {"--by-duration", "To this long ago, as in PT15M or 15m.", &options->by_duration},
      {"--from-file", "To the offsets in a file that --export wrote.", &options->from_file},
      {"--dry-run", "Only show the new offsets, which is the default.", &options->dry_run},
      {"--execute", "Set them.", &options->execute},
      {"--export", "Print them as CSV.", &options->exports}};
  Command command =
      admin_command({.name = "groups",
                     .summary = "List, describe, move and delete consumer groups.",
                     .example = "twinlog groups mm2.properties --site B --describe --group billing"},
                    options, own, act);
  command.arguments.push_back(options->client_key("--timeout", "request.timeout.ms"));
  return command;
}

}  // namespace twinlog::cli
