#include <fmt/core.h>

#include <algorithm>

#include "common/report/report.h"
#include "mirror/config/value_check.h"
#include "mirror/ops/check/effective_settings.h"
#include "mirror/ops/check/report.h"

namespace twinlog::mirror {
namespace {

using report::count_of;

class Page {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text += printable(fmt::format(format, std::forward<Args>(args)...)) + '\n';
  }

  std::string text;
};

void write_left_out(Page& page, std::string_view title, const std::vector<LeftOut>& names) {
  if (!names.empty()) page.line("  {} left out:", title);
  for (const LeftOut& left : names) page.line("    {}: {}", left.name, left.reason);
}

void write_preview(Page& page, const FlowPreview& flow) {
  page.line("  It would copy {}:", count_of(std::ssize(flow.topics), "topic"));
  for (const TopicPreview& topic : flow.topics) {
    page.line("    {} -> {}{}", topic.source, topic.target,
              topic.target_exists || topic.partitions.empty() ? "" : " (to be created)");
    for (const PartitionPreview& link : topic.partitions) {
      if (link.from.known()) {
        page.line("      partition {} from offset {} of {}: {}", link.partition, link.from.value,
                  link.end.value, link.reason);
      } else {
        page.line("      partition {} cannot start: {}", link.partition, link.reason);
      }
    }
  }
  write_left_out(page, "Topics", flow.topics_left_out);
  if (!flow.groups.empty())
    page.line("  It would follow {}: {}", count_of(std::ssize(flow.groups), "group"), join(flow.groups));
  write_left_out(page, "Groups", flow.groups_left_out);
}

void write_flow(Page& page, const FlowSettings& flow, const Preview& preview) {
  if (flow.enabled) {
    page.line("Flow {}", flow.name());
  } else {
    page.line("Flow {} is not enabled, but writes heartbeats to {}", flow.name(), flow.target_alias);
  }
  for (const EffectiveSetting& setting : effective_settings(flow))
    page.line("  {} = {}", setting.key, setting.value);
  if (const auto found = preview.flows.find(flow.name()); found != preview.flows.end())
    write_preview(page, found->second);
  page.line("");
}

void write_engine(Page& page, const EmbeddedEngine& engine) {
  page.line("Site {} runs on the embedded engine", engine.alias);
  for (const auto& [key, value] : effective_settings(engine)) page.line("  {} = {}", key, value);
  page.line("");
}

}  // namespace

std::string problems_text(const Report& report) {
  std::string text;
  for (const Problem& problem : report.file.problems) text += to_string(report.path, problem) + '\n';
  return text;
}

std::string full_text(const Report& report) {
  const MirrorFile& file = report.file;
  Page page;
  for (const EmbeddedEngine& engine : file.engines) write_engine(page, engine);
  for (const auto& [alias, site] : report.preview.sites) {
    page.line("Site {} responds: cluster {}, {}", alias, site.cluster_id,
              count_of(static_cast<std::int64_t>(site.brokers), "broker"));
  }
  if (!report.preview.sites.empty()) page.line("");
  for (const FlowSettings& flow : file.flows) write_flow(page, flow, report.preview);
  if (!file.unneeded_keys.empty()) {
    page.line("Accepted, but not needed by Twinlog: {}", join(file.unneeded_keys));
    page.line("");
  }
  page.text += problems_text(report);
  const auto errors = std::ranges::count(file.problems, Severity::error, &Problem::severity);
  page.line("{}: {}, {}", report.path, count_of(errors, "error"),
            count_of(std::ssize(file.problems) - errors, "warning"));
  return page.text;
}

}  // namespace twinlog::mirror
