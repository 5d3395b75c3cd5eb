#include "mirror/ops/failover/rescued.h"

#include <algorithm>

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "mirror/ops/failover/rescue.h"
#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/status/lost_replays.h"
#include "mirror/ops/status/target_contents.h"
#include "mirror/sync/forced_failback.h"

namespace twinlog::mirror {
namespace {

std::int64_t count_open(const std::vector<RescueRanges>& found) {
  std::int64_t records = 0;
  for (const RescueRanges& each : found) records += each.rescue.open_records();
  return records;
}

void reopen(std::vector<RescueRanges>& found, const LostReplays& lost) {
  for (RescueRanges& each : found) {
    if (const KeptReplay* kept = find_in(lost, each.name)) each.rescue.reopen(*kept);
  }
}

// Uncopied replays are doubted only if no other record is open.
Task<std::vector<RescueRanges>> find_rescued(FlowContext& flow, const Choice& choice,
                                             Contact contact = Contact::target_only,
                                             UncopiedReplays uncopied = UncopiedReplays::trusted) {
  const TopicTest is_chosen = data_topics(flow, choice.topics);
  FlowSnapshot snapshot = co_await take_snapshot(flow, is_chosen, contact);
  snapshot.require_responses();
  co_await find_foreign_writes(flow, snapshot);
  co_await flow.neighbours.read_target();
  std::vector<RescueRanges> found = co_await strays_in_local_topics(flow, snapshot, is_chosen);
  for (const LinkSnapshot& link : snapshot.links) {
    if (!link.progress || flow.topics.judge(link.ends.source.topic) != TopicVerdict::copied) continue;
    if (auto strays = strays_in_copy(flow, link, link.offsets.target_end))
      found.push_back(std::move(*strays));
  }
  co_await count_records_to_rescue(flow, found);
  for (const auto& [name, rescue] : flow.state().switches().rescues) {
    if (!rescue.is_empty() && choice.topics.accepts(rescue.topic) &&
        std::ranges::count(found, name, &RescueRanges::name) == 0)
      found.push_back({name, rescue});
  }
  const LostReplays lost = co_await find_lost_replays(flow, snapshot);
  reopen(found, lost);
  if (uncopied == UncopiedReplays::doubted && count_open(found) == 0) {
    const LostReplays doubted = co_await find_lost_replays(flow, snapshot, uncopied);
    reopen(found, doubted);
  }
  co_return found;
}

// `status` may know from the source that an uncopied replay is lost, so that can be dismissed too.
Task<std::vector<RescueRanges>> find_dismissible(FlowContext& flow, const Choice& choice) {
  std::vector<RescueRanges> found =
      co_await find_rescued(flow, choice, Contact::target_only, UncopiedReplays::doubted);
  std::erase_if(found, [](const RescueRanges& each) { return each.rescue.open_records() == 0; });
  co_return found;
}

Task<> dismiss_records(FlowContext& flow, const Choice& choice, Switch& steps, SwitchResult& result) {
  std::vector<RescueRanges> found = co_await find_dismissible(flow, choice);
  result.summary = fmt::format("Dismissed {}.", report::count_of(count_open(found), "record"));
  for (RescueRanges& each : found) each.rescue.end(Rescue::Ending::dismissed);
  result.rescues = named_rescues(found);
  StepRecords records{note_rescues(found)};
  co_await steps.commit(std::move(records), result.summary);
}

// The reverse flow does not know the ids of schemas that went to a subject of Twinlog's own.
KnownSchemas inverse_of(const KnownSchemas& schemas) {
  KnownSchemas inverse;
  inverse.topics = schemas.topics;
  for (const auto& [id, mapped] : schemas.ids()) inverse.map(mapped.id, {id, mapped.is_record_named});
  return inverse;
}

class Replay {
 public:
  Replay(FlowPair flows, const Choice& choice, const Operator& who, Contact contact)
      : flows_(flows),
        out_(flows.out),
        choice_(choice),
        who_(who),
        contact_(contact),
        steps_(out_, who, contact, contact == Contact::both_sites ? &flows.back : nullptr),
        result_(Operation::replay, out_.settings) {}

  Task<SwitchResult> run() {
    co_await steps_.prepare();
    const std::vector<RescueRanges> found = co_await choose();
    result_.is_applied = found.empty();
    result_.summary = found.empty()
                          ? "There is nothing to replay."
                          : fmt::format("This writes {} to the end of their topics on the live site.",
                                        report::count_of(count_open(found), "rescued record"));
    const std::function<Task<>()> steps = [this] { return replay_all(); };
    if (!found.empty() && who_.approves(report_of(result_)))
      co_await steps_.run(choice_.topics, result_, steps);
    co_return result_;
  }

 private:
  Task<std::vector<RescueRanges>> choose() {
    std::vector<RescueRanges> found = co_await find_rescued(out_, choice_, contact_);
    if (contact_ == Contact::both_sites) {
      co_await refuse_after_forced_failback(out_);
      on_source_ = co_await out_.source_admin.describe_all();
      on_target_ = co_await out_.target_admin.describe_all();
      co_await note_compacted(found);
    } else {
      require_target_alone(found);
      on_target_ = co_await out_.target_admin.describe_all();
    }
    result_.warnings.clear();
    std::erase_if(found,
                  [this](const RescueRanges& each) { return !each.rescue.is_unread() || !may_replay(each); });
    result_.rescues = named_rescues(found);
    for (const RescueRanges& each : found) {
      if (const std::vector<std::string> groups = each.rescue.groups_that_read(); !groups.empty())
        result_.warnings.push_back(fmt::format("these groups would read records of {} twice: {}",
                                               to_string(each.name.partition), report::some_of(groups)));
    }
    co_return found;
  }

  // The target's own topic may have other settings than the one that it stood in for.
  Task<> note_compacted(std::vector<RescueRanges>& found) {
    std::set<std::string> topics;
    for (const RescueRanges& each : found) topics.insert(each.rescue.topic);
    const std::set<std::string> compacted = co_await compacted_among(out_.source_admin, std::move(topics));
    for (RescueRanges& each : found)
      each.rescue.is_compacted |= each.name.side == Side::target && compacted.contains(each.rescue.topic);
  }

  void require_target_alone(const std::vector<RescueRanges>& found) const {
    const std::string& source = out_.settings.source_alias;
    for (const RescueRanges& each : found) {
      const Rescue& rescue = each.rescue;
      if (!rescue.is_unread()) continue;
      if (live_side_of(rescue) == Side::source)
        throw Error(
            "site {} is unreachable, and {} is live there; fail it over, or leave it out with --topics",
            source, rescue.topic);
      if (rescue.replaying.from.known() && rescue.replayed_on == Side::source)
        throw Error(
            "site {} is unreachable, and a replay of {} was cut short there; run this when it is back, "
            "or leave that topic out with --topics",
            source, rescue.topic);
    }
  }

  bool may_replay(const RescueRanges& each) {
    const Rescue& rescue = each.rescue;
    const bool on_source = each.name.side == Side::source;
    std::string_view reason;
    if (rescue.is_compacted) {
      reason = on_source ? "it is compacted, and the failback merges its table"
                         : "it is compacted; write the keys again, and dismiss these";
    } else if (on_source && std::max(rescue.saved_end, rescue.appended_end) <= rescue.last) {
      reason = "its records are not saved yet; run `twinlog reverse`";
    } else if (!on_source && live_side_of(rescue) == Side::target) {
      reason = "its records are on the live site already; replay them after the failback";
    } else if (!has_live_partition(each)) {
      reason = "the live site no longer has it; restore or create its topic, or dismiss these";
    }
    if (!reason.empty())
      result_.warnings.push_back(fmt::format("{} is left out: {}", to_string(each.name.partition), reason));
    return reason.empty();
  }

  [[nodiscard]] Side live_side_of(const Rescue& rescue) const {
    return live_side(phase_of(out_.topics, out_.state(), rescue.topic));
  }

  [[nodiscard]] bool has_live_partition(const RescueRanges& each) const {
    const std::string& topic = each.rescue.topic;
    const client::TopicLayout* layout = live_side_of(each.rescue) == Side::source
                                            ? find_in(on_source_, topic)
                                            : find_in(on_target_, out_.topics.target_topic(topic));
    return layout != nullptr && each.name.partition.partition < std::ssize(layout->leaders);
  }

  [[nodiscard]] Destination destination_of(const RescueRanges& each) const {
    const Rescue& rescue = each.rescue;
    const bool on_source = rescue.replayed_on == Side::source;
    const TopicPartition partition{on_source ? rescue.topic : out_.topics.target_topic(rescue.topic),
                                   each.name.partition.partition};
    return {on_source ? flows_.back : out_, partition, rescue.replaying, replay_header, each.name.since};
  }

  // A replay that was killed may have begun before the last switch. What it wrote then has come along.
  Task<> start(RescueRanges& each) {
    Rescue& rescue = each.rescue;
    if (rescue.replaying.from.known()) {
      if (rescue.replayed_on == live_side_of(rescue)) co_return;
      const Destination earlier = destination_of(each);
      rescue.ended_at = co_await written_end(earlier, rescue.ended_at);
    }
    rescue.replayed_on = live_side_of(rescue);
    const Destination destination = destination_of(each);
    rescue.replaying = co_await start_writing(destination.into, destination.partition);
  }

  // `resume` is an offset in the saved topic before which all has landed.
  Task<> read_saved(const Destination& saved, const std::optional<RecordEditor>& editor, Offset& resume,
                    Offset from, RecordVisitor visit) {
    const Offset end =
        co_await client::list_offset(out_.target_admin, saved.partition, protocol::latest_timestamp);
    const RecordVisitor restore = [&](records::Record record) {
      const Offset origin = saved.origin_of(record);
      if (origin.known() && origin < from) resume = record.offset + 1;
      if (origin < from) return true;
      record.offset = origin;
      if (editor) editor->translate_schema_ids(record);
      record.headers.resize(record.headers.size() - 2);
      return visit(record);
    };
    client::PartitionReader reader{
        out_.target_admin,
        saved.partition,
        resume,
        end,
        {.isolation = protocol::IsolationLevel::read_uncommitted, .bytes = 512 << 10}};
    co_await reader.visit_records(restore);
  }

  Task<> replay(RescueRanges& each) {
    Rescue& rescue = each.rescue;
    const Destination saved{
        out_, {rescue.saved_to, each.name.partition.partition}, {}, rescue_header, each.name.since};
    const Destination destination = destination_of(each);
    // They were saved with the target's schema ids.
    std::optional<RecordEditor> editor;
    if (rescue.replayed_on == Side::source)
      editor = flows_.back.topics.editor(out_.topics.target_topic(rescue.topic));
    if (editor && each.name.side == Side::source && out_.topics.translates_schema_ids)
      editor->translate_with(inverse_of(out_.state().commands().overrides.schemas).translator(rescue.topic));
    Offset resume = rescue.saved_from;
    const RecordSource read = [&](Offset from, RecordVisitor visit) {
      return read_saved(saved, editor, resume, from, std::move(visit));
    };
    const Appended appended = co_await append_once(destination, rescue.ended_at, read);
    if (const Offset end = appended.written_end; end <= rescue.last) {
      throw Error("{} no longer has the records of {} from offset {} on; dismiss them",
                  to_string(saved.partition), to_string(each.name.partition),
                  std::max(end, rescue.first).value);
    }
    const FinishedReplay finished = describe_replay(each, appended.landed_end);
    rescue.end(Rescue::Ending::replayed);
    rescue.replayed = finished;
  }

  [[nodiscard]] FinishedReplay describe_replay(const RescueRanges& each, Offset end) const {
    const Rescue& rescue = each.rescue;
    const bool on_source = rescue.replayed_on == Side::source;
    const TopicPartition written = destination_of(each).partition;
    const client::TopicLayout& layout = (on_source ? on_source_ : on_target_).at(written.topic);
    const LinkProgress* link = (on_source ? out_ : flows_.back).state().progress(written);
    const Offset from = rescue.replaying.from;
    return {.topic_id = layout.id,
            .from = from,
            .end = end,
            .copied_from =
                link == nullptr ? Offset{0} : on_wire(link->translate(SourceOffset{from.value}).offset),
            .before = {rescue.ended_at, rescue.ended_records}};
  }

  // The next reverse flow would copy the strays of a local topic back once more.
  [[nodiscard]] Messages pass_local_strays(const RescueRanges& each) const {
    if (each.name.side == Side::source || each.ranges.empty() || each.counts) return {};
    const TopicPartition& local = each.name.partition;
    const SourceOffset end{each.rescue.counted_end.value};
    if (const LinkProgress* stored = flows_.back.state().progress(local))
      return stored->position.source < end ? state_record::seed(local, pass_rescued(*stored, end))
                                           : Messages{};
    // The first records of a topic that was recreated are not among the strays.
    const client::TopicLayout* layout = find_in(on_target_, local.topic);
    const Reset* earlier = flows_.back.state().last_reset(local);
    if (layout == nullptr || (earlier != nullptr && earlier->source_topic_id != layout->id)) return {};
    return {state_record::reset(local, {end, out_.target_admin.id(), layout->id, {}, true})};
  }

  Task<> replay_all() {
    std::vector<RescueRanges> found = co_await choose();
    std::vector<RescueRanges> strays;
    std::ranges::copy_if(found, std::back_inserter(strays),
                         [](const RescueRanges& each) { return !each.ranges.empty(); });
    std::erase_if(found, [](const RescueRanges& each) { return !each.ranges.empty(); });
    co_await save_to_rescued_topics(steps_, flows_, strays, RescueMode::topic);
    found.insert(found.end(), strays.begin(), strays.end());
    result_.summary = fmt::format("Replayed {}.", report::count_of(count_open(found), "record"));
    for (RescueRanges& each : found) co_await start(each);
    StepRecords starts{note_rescues(found)};
    for (const RescueRanges& each : found) add_messages(starts.reverse, pass_local_strays(each));
    // After an undo, the reverse flow may have no state yet.
    if (!starts.reverse.empty()) co_await store_commands(flows_.back);
    co_await steps_.advance(std::move(starts));
    for (RescueRanges& each : found) co_await replay(each);
    StepRecords records{note_rescues(found)};
    result_.rescues = named_rescues(found);
    co_await steps_.commit(std::move(records), result_.summary);
  }

  FlowPair flows_;
  FlowContext& out_;
  const Choice& choice_;
  const Operator& who_;
  Contact contact_;
  Switch steps_;
  SwitchResult result_;
  client::TopicLayouts on_source_;
  client::TopicLayouts on_target_;
};

}  // namespace

Task<SwitchResult> list_rescued(FlowContext& flow, const Choice& choice) {
  const std::vector<RescueRanges> found = co_await find_rescued(flow, choice);
  SwitchResult result{Operation::replay, flow.settings};
  result.rescues = named_rescues(found);
  const bool has_unread =
      std::ranges::any_of(found, [](const RescueRanges& each) { return each.rescue.is_unread(); });
  result.summary = found.empty() ? "No record has been rescued."
                   : has_unread  ? "Those that are unread need --replay or --dismiss."
                                 : "None is unread.";
  co_return result;
}

Task<SwitchResult> dismiss_rescued(FlowContext& flow, const Choice& choice, const Operator& who) {
  Switch steps{flow, who, Contact::target_only};
  SwitchResult result{Operation::dismiss, flow.settings};
  co_await steps.prepare();
  std::vector<RescueRanges> found = co_await find_dismissible(flow, choice);
  result.rescues = named_rescues(found);
  result.is_applied = found.empty();
  result.summary = found.empty() ? "There is nothing to dismiss."
                                 : fmt::format("This gives up {}. They stay where they are.",
                                               report::count_of(count_open(found), "record"));
  const std::function<Task<>()> dismiss = [&] { return dismiss_records(flow, choice, steps, result); };
  if (!found.empty() && who.approves(report_of(result))) co_await steps.run(choice.topics, result, dismiss);
  co_return result;
}

Task<SwitchResult> replay_rescued(FlowPair flows, const Choice& choice, const Operator& who,
                                  Contact contact) {
  Replay replay{flows, choice, who, contact};
  co_return co_await replay.run();
}

}  // namespace twinlog::mirror
