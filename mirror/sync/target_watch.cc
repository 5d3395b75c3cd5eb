#include "mirror/sync/target_watch.h"

#include "common/base/log.h"
#include "common/client/offsets.h"

namespace twinlog::mirror {

Task<bool> TargetWatch::list_offsets() {
  struct Asked {
    TopicPartition source;
    TopicPartition target;
    TargetOffset copied_to;
    Uuid topic_id;
  };
  const Instant began = steady_now();
  std::vector<Asked> asked;
  std::vector<TopicPartition> targets;
  for (const TopicPartition& source : links_->held()) {
    const LinkProgress* progress = flow_->journal().progress(source);
    if (progress == nullptr || links_->state_of(source) == LinkState::promoted) continue;
    targets.push_back({progress->position.target_topic, source.partition});
    asked.push_back({source, targets.back(), progress->position.target, progress->position.target_topic_id});
  }
  const client::LogRanges ranges = co_await client::list_ranges(flow_->target, targets);
  const auto& [starts, ends] = ranges;
  const Timestamp listed_at = wall_now();
  std::map<TopicPartition, Listed> listed;
  for (const auto& [source, target, copied_to, topic_id] : asked) {
    const TargetOffset start{starts.at(target).offset.value};
    const TargetOffset end{ends.at(target).offset.value};
    if (!start.known() || !end.known()) continue;
    if (end < copied_to) co_await client::confirm_leader(flow_->target, target, ends.at(target));
    if (links_->is_wanted(source)) links_->review_target(source, start, end, copied_to, began);
    listed[source] = {start, end, listed_at, topic_id};
  }
  listed_ = std::move(listed);
  co_return true;
}

// Any other link may be about to find that something else has copied for it.
bool TargetWatch::is_watched(const TopicPartition& source) const {
  const Journal& journal = flow_->journal();
  return links_->is_wanted(source) && journal.generation(slot_of(source)).known() &&
         !journal.has_new_seed(source) &&
         (links_->link(source).is_copying() || links_->state_of(source) == LinkState::paused);
}

// Past its progress, a link that writes without a producer id cannot tell its own batches until it has caught
// up.
TargetOffset TargetWatch::end_to_check(const TopicPartition& source, const LinkPosition& position) const {
  const Listed* listed = find_in(listed_, source);
  if (listed == nullptr || listed->topic_id != position.target_topic_id) return position.target;
  const bool knows_its_batches =
      position.producer.id.known() || position.resolved || links_->caught_up(source) > listed->listed_at;
  return knows_its_batches ? std::max(listed->end, position.target) : position.target;
}

Task<bool> TargetWatch::check_writers() {
  std::vector<WriterCheck> checks;
  for (const TopicPartition& source : links_->held()) {
    const LinkProgress* progress = flow_->journal().progress(source);
    if (progress == nullptr || !is_watched(source)) continue;
    const TargetOffset end = end_to_check(source, progress->position);
    const Listed* listed = find_in(listed_, source);
    const bool has_start = listed != nullptr && listed->topic_id == progress->position.target_topic_id;
    if (progress->position.checked < end)
      checks.push_back({source, *progress, has_start ? listed->start : TargetOffset{0}, end});
  }
  if (checks.empty()) co_return true;
  // Only the first so many are fetched.
  constexpr std::size_t stride = 251;
  std::ranges::rotate(checks,
                      checks.begin() + static_cast<std::ptrdiff_t>(rounds_++ * stride % checks.size()));
  std::vector<TargetOffset> before;
  before.reserve(checks.size());
  for (const WriterCheck& check : checks) before.push_back(check.progress.position.checked);
  co_await mirror::check_writers(*flow_, checks, Contact::both_sites);
  for (std::size_t index = 0; index < checks.size(); ++index) take(checks[index], before[index]);
  co_return true;
}

void TargetWatch::take(const WriterCheck& check, TargetOffset checked_before) {
  const LinkPosition& found = check.progress.position;
  const std::string name = link_name(flow_->settings, check.source);
  if (!check.failure.empty()) {
    log::trouble(
        flow_->settings.name() + " writers",
        fmt::format("{}: cannot tell who else has written to its copy: {}; grant READ on the target's topics",
                    name, check.failure),
        "unreadable");
  }
  // An aborted transaction can have taken a link's first progress with it.
  const LinkProgress* current = flow_->journal().progress(check.source);
  if (found.checked == checked_before || current == nullptr || !is_watched(check.source)) return;
  const LinkPosition& now = current->position;
  if (now.checked != checked_before || now.target < found.target ||
      now.target_topic_id != found.target_topic_id)
    return;

  LinkProgress& progress = flow_->journal().edit_progress(check.source);
  const bool has_new_foreign = found.foreign.count > progress.position.foreign.count;
  progress.position.checked = found.checked;
  progress.position.others_end = found.others_end;
  progress.position.foreign = found.foreign;
  progress.position.orphans_end = std::max(progress.position.orphans_end, found.orphans_end);
  pass_mapped_offsets(progress, {}, progress.position.target);
  if (!has_new_foreign) return;
  // It is said again each time that the count has grown tenfold.
  log::trouble(
      name + " foreign",
      fmt::format("{}: {}. Stop that producer", flow_->settings.name(),
                  describe(found.foreign, {found.target_topic, check.source.partition}, flow_->settings)),
      fmt::format("{} {}", found.foreign.first.value, std::to_string(found.foreign.count).size()));
}

}  // namespace twinlog::mirror
