#include "mirror/ops/status/committed_offsets.h"

#include "mirror/ops/status/site_groups.h"

namespace twinlog::mirror {

report::Table empty_offsets_table() {
  return {"positions",
          {"source", "target", "group", "topic", "partition", "source_offset", "to_target", "to_target_exact",
           "target_offset", "to_source", "to_source_exact"}};
}

Task<std::string> add_committed_offsets(FlowContext& flow, const Choice& choice, report::Table& table) {
  const FlowSnapshot snapshot = co_await take_best_snapshot(flow, data_topics(flow, choice.topics));
  const SiteGroups on_target = co_await read_groups(flow.target_groups, choice.groups);
  SiteGroups on_source;
  if (snapshot.has_source) on_source = co_await read_groups(flow.source_admin, choice.groups);
  Checkpoints checkpoints;
  if (!snapshot.has_source) checkpoints = co_await read_checkpoints(flow, choice.groups);

  const OffsetTranslator translator = co_await translator_for(flow, snapshot);
  std::set<std::string> groups;
  for (const auto& [group, positions] : on_source.positions) groups.insert(group);
  for (const auto& [group, positions] : on_target.positions) groups.insert(group);
  for (const auto& [name, checkpoint] : checkpoints) groups.insert(name.group);
  for (const std::string& group : groups) {
    for (const LinkSnapshot& link : snapshot.links) {
      const StoredCheckpoint* checkpoint = find_in(checkpoints, {group, link.ends.target});
      const SourceOffset here = checkpoint != nullptr
                                    ? checkpoint->upstream
                                    : SourceOffset{on_source.position(group, link.ends.source).value};
      const TargetOffset there{on_target.position(group, link.ends.target).value};
      if (!here.known() && !there.known()) continue;
      report::Row forth{here, {}, {}};
      report::Row back{there, {}, {}};
      if (link.progress && here.known()) {
        Translation translated = link.progress->translate(here);
        if (translator.is_shared(link.ends.source)) {
          translated = checkpoint != nullptr ? Translation{checkpoint->downstream, false}
                                             : translator.translate(group, link.ends.source, *link.progress,
                                                                    on_source.positions.at(group));
        }
        forth = {here, translated.offset, translated.exact};
      }
      if (link.progress && there.known()) {
        const BackTranslation translated = link.progress->translate_back(there);
        back = {there, translated.offset, translated.exact};
      }
      report::Row& row =
          table.rows.emplace_back(report::Row{flow.settings.source_alias, flow.settings.target_alias, group,
                                              link.ends.source.topic, link.ends.source.partition});
      row.insert(row.end(), forth.begin(), forth.end());
      row.insert(row.end(), back.begin(), back.end());
    }
  }
  co_return snapshot.source_failure;
}

}  // namespace twinlog::mirror
