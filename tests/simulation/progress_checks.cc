#include "tests/simulation/progress_checks.h"

#include "common/client/groups.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/workload.h"

namespace twinlog::simulation {
namespace {

Task<std::string> find_missing_copy(const Model& model) {
  for (const Link& link : model.links) {
    const Log& source = model.logs.at(link.source);
    if (!source.undecided.empty())
      co_return fmt::format("{} has an open transaction", to_string(link.source));
    const std::vector<const Entry*> missing = model.missing(link, steady_now());
    if (!missing.empty())
      co_return fmt::format("{} lacks {}", to_string(link.target), model.describe(missing.front()->id));
  }
  co_return "";
}

bool is_exact(const Model& model, const Link& link) {
  const auto shares_a_log = [&](const Link& other) {
    return &other != &link && (other.target == link.target || other.source == link.target);
  };
  const Log& source = model.logs.at(link.source);
  return std::ranges::none_of(model.links, shares_a_log) && !source.is_compacted && !model.may_differ() &&
         source.start == Offset{0};
}

// A record that the group has read on the source, and would read again on the target.
const Entry* find_read_again(const Model& model, const Link& link, Offset on_source, Offset on_target) {
  for (const Entry& entry : model.logs.at(link.source).history) {
    for (const Entry* copy : model.logs.at(link.target).find(entry.id)) {
      if (entry.offset < on_source && copy->offset >= on_target) return &entry;
    }
  }
  return nullptr;
}

Task<std::string> find_lagging_group(World& world, const std::string& source) {
  for (const Link& link : world.model.links) {
    if (link.source.site != source || !is_exact(world.model, link) || world.scenario.has_takeover) continue;
    client::Cluster from{world.client_settings(link.source.site)};
    client::Cluster to{world.client_settings(link.target.site)};
    for (const std::string& group : group_names) {
      client::CommittedOffsets on_source = co_await client::fetch_committed_offsets(from, group);
      client::CommittedOffsets on_target = co_await client::fetch_committed_offsets(to, group);
      const Entry* again = find_read_again(world.model, link, on_source[link.source.partition].offset,
                                           on_target[link.target.partition].offset);
      if (again != nullptr)
        co_return fmt::format("group {} would read {} again", group, world.model.describe(again->id));
    }
  }
  co_return "";
}

// A record that the source deleted between two that have copies.
const Entry* find_gap(const Model& model, const Link& link) {
  const Log& source = model.logs.at(link.source);
  const Log& target = model.logs.at(link.target);
  if (source.is_compacted || source.lost_tail != Instant{} || target.lost_tail != Instant{}) return nullptr;
  bool has_begun = false;
  for (const Entry& entry : source.history) {
    if (!model.owes(link, entry)) continue;
    if (has_begun && !target.has_had(entry.id)) return &entry;
    has_begun = target.has_had(entry.id);
  }
  return nullptr;
}

std::string complain_of_link(const World& world, const mirror::FlowStatus& status,
                             const mirror::LinkReport& report) {
  const LogName source{status.source, report.source};
  if (report.state != mirror::LinkState::copying || report.lag != 0) {
    return fmt::format("status says that {} is {} with a lag of {}: {}", to_string(source),
                       name(report.state), report.lag.value_or(-1), report.reason);
  }
  for (const Link& link : world.model.links) {
    const Entry* gap = link.source == source ? find_gap(world.model, link) : nullptr;
    if (gap != nullptr && report.lost.empty())
      return fmt::format("status does not name the loss of {}", world.model.describe(gap->id));
  }
  return {};
}

bool expects_good_reports(const World& world) {
  return world.scenario.losses.empty() && !world.model.may_differ() && world.lasting_faults.empty();
}

Task<std::string> find_bad_status(World& world) {
  const auto statuses = co_await run_status(world);
  if (!statuses) co_return "status fails";
  for (const mirror::FlowStatus& status : *statuses) {
    for (const mirror::LinkReport& link : status.links) {
      const std::string complaint = complain_of_link(world, status, link);
      if (!complaint.empty()) co_return complaint;
    }
    if (!expects_good_reports(world)) continue;
    if (!status.source_failure.empty()) co_return status.source_failure;
    for (const mirror::Risk& risk : status.risks) {
      // With two-way flows, the groups do run on both sites.
      const bool is_due = (risk.kind == "group ahead" && world.scenario.layout == Layout::two_way) ||
                          (risk.kind == "unread records not copied" && world.scenario.starts_at_latest &&
                           world.groups.is_before_first_owed(risk.name));
      if (!is_due)
        co_return fmt::format("status has the risk `{}` for {}: {}", risk.kind, risk.name, risk.detail);
    }
  }
  co_return "";
}

// Some risks end only with a verify.
Task<std::string> find_bad_report(World& world) {
  const auto report = co_await run_verify(world, Duration{20'000});
  if (!report) co_return "verify fails";
  if (verdict_on(*report) != mirror::Verdict::identical && expects_good_reports(world))
    co_return "verify does not say identical";
  co_return co_await find_bad_status(world);
}

}  // namespace

Task<> await_no_complaint(ValidationError complaint, Duration interval) {
  // Two of the default request.timeout.ms, and the pauses between tries.
  constexpr Duration longest_recovery{100'000};
  for (const Instant deadline = steady_now() + longest_recovery;;) {
    std::string text;
    try {
      text = co_await complaint();
    } catch (const Error& failure) {
      text = failure.what();
    }
    if (text.empty()) co_return;
    if (steady_now() > deadline) fail("no progress: {}", text);
    co_await io::sleep_for(interval);
  }
}

Task<> await_copies(World& world) {
  return await_no_complaint([&world] { return find_missing_copy(world.model); }, Duration{500});
}

Task<> await_groups(World& world, std::string source) {
  const ValidationError complaint = [&] { return find_lagging_group(world, source); };
  co_await await_no_complaint(complaint, Duration{2000});
}

Task<> await_good_reports(World& world) {
  return await_no_complaint([&world] { return find_bad_report(world); }, Duration{5000});
}

}  // namespace twinlog::simulation
