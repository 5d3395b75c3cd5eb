#include "mirror/ops/drill/plan.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>
#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "common/base/error.h"
#include "common/config/values.h"
#include "mirror/config/value_check.h"
#include "mirror/model/pattern.h"

namespace twinlog::mirror {
namespace {

using Action = DrillStep::Action;
using Readers = std::map<std::string, std::function<void(const YAML::Node&)>>;

constexpr std::size_t largest_plan = std::size_t{256} << 10;
constexpr std::size_t most_steps = 1000;
constexpr std::int64_t most_records = 5'000'000;
constexpr std::int64_t most_load_bytes = 2'000'000'000;
constexpr std::int64_t most_workers = 8;

class PlanReader {
 public:
  explicit PlanReader(const std::string& path)
      : plan_{.path = path, .name = std::filesystem::path{path}.stem()} {}

  DrillPlan read(const YAML::Node& root) && {
    std::map<std::string, YAML::Mark> for_live;
    std::map<std::string, YAML::Mark> for_sandbox;
    std::optional<bool> is_live;
    const auto only = [](auto& seen, const std::string& key, auto reader) {
      return std::pair{key, [&seen, key, reader](const YAML::Node& node) {
                         seen[key] = node.Mark();
                         reader(node);
                       }};
    };
    LivePlan& live = plan_.live;
    read_map(root, "the plan",
             {{"name", [&](const auto& node) { plan_.name = text(node); }},
              {"mode", [&](const auto& node) { is_live = word(node, {"live", "sandbox"}) == "live"; }},
              {"mirror",
               [&](const auto& node) {
                 plan_.mirror_file = std::filesystem::path{plan_.path}.parent_path() / text(node);
               }},
              {"from", [&](const auto& node) { plan_.from = text(node); }},
              {"to", [&](const auto& node) { plan_.to = text(node); }},
              {"objectives", [&](const auto& node) { read_objectives(node); }},
              only(for_live, "topics", [&](const auto& node) { live.topics = patterns(node); }),
              only(for_live, "groups", [&](const auto& node) { live.groups = patterns(node); }),
              only(for_live, "canaries", [&](const auto& node) { live.canaries = number(node, 0, 10'000); }),
              only(for_live, "verify_window", [&](const auto& node) { live.verify_window = duration(node); }),
              only(for_live, "max_rate",
                   [&](const auto& node) {
                     live.max_rate = bytes(node, 1, std::numeric_limits<std::int64_t>::max());
                   }),
              only(for_live, "timeout", [&](const auto& node) { live.timeout = duration(node); }),
              only(for_sandbox, "workers",
                   [&](const auto& node) { plan_.workers = number(node, 1, most_workers); }),
              only(for_sandbox, "load", [&](const auto& node) { read_load(node); }),
              only(for_sandbox, "steps", [&](const auto& node) { read_steps(node); })});
    if (!is_live) fail(root.Mark(), "add `mode: live` or `mode: sandbox`");
    plan_.is_live = *is_live;
    for (const auto& [key, mark] : plan_.is_live ? for_sandbox : for_live) {
      fail(mark, fmt::format("`{}` belongs in a {} drill", key, plan_.is_live ? "sandbox" : "live"));
    }
    if (!plan_.is_live && plan_.steps.empty())
      fail(root.Mark(), "a sandbox drill needs `steps`, such as `- run: 5s`");
    check_steps();
    return std::move(plan_);
  }

 private:
  [[noreturn]] void fail(int line, std::string_view cause) const {
    throw Error("{}:{}: {}", plan_.path, std::max(line, 1), cause);
  }
  [[noreturn]] void fail(const YAML::Mark& mark, std::string_view cause) const { fail(mark.line + 1, cause); }

  void read_map(const YAML::Node& map, std::string_view what, const Readers& readers) const {
    if (!map.IsMap()) fail(map.Mark(), fmt::format("{} takes lines of the form `key: value`", what));
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string key = text(entry.first);
      if (!readers.contains(key))
        fail(entry.first.Mark(), fmt::format("{} has no key {:?}; it has {}", what, key, keys_of(readers)));
      if (!seen.insert(key).second)
        fail(entry.first.Mark(), fmt::format("`{}` is given twice; remove one", key));
      if (entry.second.IsNull()) fail(entry.first.Mark(), fmt::format("`{}` has no value", key));
      readers.at(key)(entry.second);
    }
  }

  static std::string keys_of(const auto& map) {
    std::string keys;
    for (const auto& entry : map) keys += (keys.empty() ? "" : ", ") + entry.first;
    return keys;
  }

  [[nodiscard]] std::string text(const YAML::Node& node) const {
    if (!node.IsScalar() || node.Scalar().empty()) fail(node.Mark(), "this takes one value");
    return node.Scalar();
  }

  [[nodiscard]] std::string word(const YAML::Node& node, const std::vector<std::string>& words) const {
    std::string given = properties::lower_case(text(node));
    if (std::ranges::count(words, given) == 0)
      fail(node.Mark(), fmt::format("this takes {}", fmt::join(words, " or ")));
    return given;
  }

  [[nodiscard]] std::int64_t number(const YAML::Node& node, std::int64_t least, std::int64_t most) const {
    const auto value = properties::parse_integer(text(node));
    if (!value || *value < least || *value > most)
      fail(node.Mark(), fmt::format("this takes a whole number from {} to {}", least, most));
    return *value;
  }

  [[nodiscard]] std::int64_t bytes(const YAML::Node& node, std::int64_t least, std::int64_t most) const {
    const auto value = properties::parse_bytes(text(node));
    if (!value || *value < least || *value > most)
      fail(node.Mark(),
           fmt::format("this takes from {} to {} bytes, written like 200, 10K or 5M", least, most));
    return *value;
  }

  [[nodiscard]] Duration duration(const YAML::Node& node) const {
    const auto value = properties::parse_duration(text(node));
    if (!value) fail(node.Mark(), "this takes a length of time, such as 500ms, 30s or 5m");
    return *value;
  }

  // A list, or one value with commas.
  [[nodiscard]] std::vector<std::string> patterns(const YAML::Node& node) const {
    std::vector<std::string> items;
    try {
      if (node.IsScalar()) items = parse_patterns(node.Scalar());
      for (std::size_t index = 0; node.IsSequence() && index < node.size(); ++index)
        items.push_back(node[index].Scalar());
      for (const std::string& item : items) static_cast<void>(Pattern{item});
    } catch (const Error& failure) {
      fail(node.Mark(), failure.what());
    }
    if (items.empty() || std::ranges::count(items, "") > 0)
      fail(node.Mark(), "this takes a list of names, such as [orders, payments]");
    return items;
  }

  [[nodiscard]] std::vector<std::string> names(const YAML::Node& node) const {
    constexpr std::size_t most_names = 16;
    const Pattern plain{"[A-Za-z0-9._-]{1,200}"};
    const std::vector<std::string> items = patterns(node);
    const std::set<std::string> distinct{items.begin(), items.end()};
    if (distinct.size() > most_names ||
        !std::ranges::all_of(items, [&](const std::string& item) { return plain.matches(item); })) {
      fail(node.Mark(),
           fmt::format("this takes up to {} names of letters, digits, dots, dashes and underscores",
                       most_names));
    }
    return {distinct.begin(), distinct.end()};
  }

  void read_objectives(const YAML::Node& map) {
    constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
    Objectives& goals = plan_.objectives;
    read_map(
        map, "`objectives`",
        {{"records_lost", [&](const auto& node) { goals.records_lost = number(node, 0, any); }},
         {"seconds_lost", [&](const auto& node) { goals.seconds_lost = duration(node); }},
         {"records_read_again", [&](const auto& node) { goals.records_read_again = number(node, 0, any); }},
         {"time_to_recover", [&](const auto& node) { goals.time_to_recover = duration(node); }}});
  }

  void read_load(const YAML::Node& map) {
    LoadPlan& load = plan_.load;
    load.line = map.Mark().line + 1;
    read_map(
        map, "`load`",
        {{"topics", [&](const auto& node) { load.topics = names(node); }},
         {"groups", [&](const auto& node) { load.groups = names(node); }},
         {"partitions", [&](const auto& node) { load.partitions = number(node, 1, 64); }},
         {"rate", [&](const auto& node) { load.rate = number(node, 1, 50'000); }},
         {"gateway", [&](const auto& node) { load.uses_gateway = word(node, {"true", "false"}) == "true"; }},
         {"record_bytes", [&](const auto& node) { load.record_bytes = bytes(node, 1, 500'000); }}});
  }

  void read_steps(const YAML::Node& list) {
    if (!list.IsSequence() || list.size() > most_steps)
      fail(list.Mark(),
           fmt::format("`steps` takes a list of up to {} lines, such as `- run: 5s`", most_steps));
    for (const YAML::Node& node : list) plan_.steps.push_back(read_step(node));
  }

  [[nodiscard]] DrillStep read_step(const YAML::Node& node) const {
    static const std::map<std::string, Action> actions{{"run", Action::run},
                                                       {"kill_site", Action::kill_site},
                                                       {"start_site", Action::start_site},
                                                       {"kill_broker", Action::kill_broker},
                                                       {"start_broker", Action::start_broker},
                                                       {"kill_worker", Action::kill_worker},
                                                       {"start_worker", Action::start_worker},
                                                       {"cut_link", Action::cut_link},
                                                       {"delay_link", Action::delay_link},
                                                       {"heal_link", Action::heal_link},
                                                       {"failover", Action::failover},
                                                       {"reverse", Action::reverse},
                                                       {"failback", Action::failback}};
    if (!node.IsScalar() && !(node.IsMap() && node.size() == 1))
      fail(node.Mark(), "a step is one action, such as `- run: 5s`; start each with its own dash");
    const std::string name = text(node.IsScalar() ? node : node.begin()->first);
    if (!actions.contains(name))
      fail(node.Mark(), fmt::format("there is no step {:?}; there are {}", name, keys_of(actions)));
    DrillStep step{.action = actions.at(name), .text = name, .line = node.Mark().line + 1};
    const bool has_value = node.IsMap() && !node.begin()->second.IsNull();
    const auto value = [&](std::string_view example) {
      if (!has_value)
        fail(node.Mark(), fmt::format("this step needs a value, as in `- {}: {}`", name, example));
      step.text += ": " + text(node.begin()->second);
      return YAML::Node{node.begin()->second};
    };
    switch (step.action) {
      case Action::run:
      case Action::delay_link: step.time = duration(value("2s")); break;
      case Action::kill_site:
      case Action::start_site:
      case Action::kill_broker:
      case Action::start_broker: step.site = text(value("A")); break;
      case Action::kill_worker:
      case Action::start_worker: step.worker = number(value("1"), 1, most_workers); break;
      case Action::failover:
        if (has_value && word(value(""), {"planned", "forced"}) == "forced")
          step.action = Action::forced_failover;
        break;
      default:
        if (has_value) fail(node.Mark(), fmt::format("this step takes no value; write `- {}`", name));
    }
    return step;
  }

  void check_steps() const {
    bool is_failed_over = false;
    Duration length{0};
    for (const DrillStep& step : plan_.steps) {
      const bool fails_over = step.action == Action::failover || step.action == Action::forced_failover;
      if (fails_over && std::exchange(is_failed_over, true))
        fail(step.line, "the flow is failed over already; put a `failback` before this");
      if ((step.action == Action::reverse || step.action == Action::failback) && !is_failed_over)
        fail(step.line, "this needs a `failover` before it");
      if (step.action == Action::failback) is_failed_over = false;
      if (step.worker > plan_.workers)
        fail(step.line, fmt::format("there is no such worker, since `workers` is {}", plan_.workers));
      if (step.action == Action::run) length += step.time;
      const std::int64_t records = plan_.load.rate * length.count() / 1000;
      if (records > most_records || records * plan_.load.record_bytes > most_load_bytes) {
        fail(
            step.line,
            fmt::format("by now the load would pass {} records or {} GB; shorten the drill or lower its rate",
                        most_records, most_load_bytes / 1'000'000'000));
      }
    }
  }

  DrillPlan plan_;
};

}  // namespace

DrillPlan parse_plan(const std::string& text, const std::string& path) {
  if (text.size() > largest_plan) throw Error("{}: a plan may have at most {} KiB", path, largest_plan >> 10);
  try {
    const std::vector<YAML::Node> documents = YAML::LoadAll(text);
    if (documents.size() > 1 && !documents[1].IsNull())
      throw YAML::ParserException(documents[1].Mark(), "a file holds one plan, and a second begins here");
    return PlanReader{path}.read(documents.empty() ? YAML::Node{} : documents.front());
  } catch (const YAML::Exception& fault) {
    throw Error("{}:{}: this is not a plan in YAML: {}", path, std::max(fault.mark.line + 1, 1), fault.msg);
  }
}

}  // namespace twinlog::mirror
