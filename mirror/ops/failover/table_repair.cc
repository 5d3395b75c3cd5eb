#include "mirror/ops/failover/table_repair.h"

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/records/batch_builder.h"
#include "mirror/link/producer_choice.h"
#include "mirror/ops/failover/cleaned_tombstones.h"

#include "mirror/ops/failover/reversed_progress.h"
#include "mirror/ops/failover/table_repeats.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {
namespace {

class TableRepair {
 public:
  TableRepair(Switch& steps, FlowPair flows, LinkSnapshot& link)
      : steps_(steps),
        flows_(flows),
        out_(flows.out),
        link_(link),
        back_(link.progress.value()),
        editor_(out_.topics.editor(link.ends.target.topic)) {}

  Task<> run() {
    co_await find_keys_changed_on_target();
    const CleanedKeys cleaned = co_await find_cleaned_keys(flows_, link_);
    for (const std::string& key : cleaned.deleted_by_source) last_.try_emplace(key);
    const std::vector<OffsetRange> stayed = stayed_behind(back_);
    const RecordVisitor note = [&](const records::Record& record) {
      const bool is_lacked =
          lies_in(stayed, record.offset) || (record.value && cleaned.lost_by_target.contains(record.offset));
      if (is_lacked || last_.contains(*record.key)) last_[std::string{*record.key}] = record.offset;
      return true;
    };
    if (last_.empty() && stayed.empty() && cleaned.lost_by_target.empty()) co_return;
    co_await visit_source(on_wire(link_.offsets.target_start), note);
    if (last_.empty()) co_return;
    co_await take_producer();
    co_await write_values();
    co_await write_tombstones();
    const Offset end =
        co_await client::list_offset(out_.target_admin, link_.ends.source, protocol::latest_timestamp);
    link_.offsets.source_end = SourceOffset{end.value};
  }

 private:
  // By applications, or by a cut-off worker.
  Task<> find_keys_changed_on_target() {
    const std::vector<FailoverRange>& ranges = back_.position.failover_ranges;
    const RecordVisitor note = [this](const records::Record& record) {
      if (record.key && !back_.map.copy_of(SourceOffset{record.offset.value}))
        last_.try_emplace(std::string{*record.key});
      return true;
    };
    client::PartitionReader reader{
        out_.target_admin,
        link_.ends.source,
        on_wire(ranges.empty() ? link_.offsets.source_start : ranges.back().source),
        on_wire(link_.offsets.source_end),
        {}};
    co_await reader.visit_records(note);
  }

  // Shows the keyed records before the link's position as the target would have them.
  Task<> visit_source(Offset from, RecordVisitor visit) {
    const RecordVisitor edit = [&](records::Record record) {
      const TargetOffset offset{record.offset.value};
      const bool came_back = back_.position.is_in_failover_range(offset) ||
                             back_.position.failover_ranges.empty() ||
                             offset >= back_.position.failover_ranges.back().target_end;
      if (came_back && back_.map.original_of(offset)) {
        editor_.translate_schema_ids(record);
      } else if (!editor_.apply(record)) {
        return true;
      }
      return !record.key || visit(record);
    };
    client::PartitionReader reader{
        out_.source, link_.ends.target, from, on_wire(back_.position.target), {isolation_of(out_.settings)}};
    co_await reader.visit_records(edit);
  }

  // Each try raises the epoch of the link's producer, so that the target refuses the late writes of a worker
  // or of an earlier try. A planned failback may have used the next epoch.
  Task<> take_producer() {
    const LinkProgress* stored = out_.state().progress(link_.ends.target);
    const bool is_same_copy =
        stored != nullptr && stored->position.target_topic_id == link_.offsets.source_topic_id;
    const auto next = is_same_copy ? next_epoch(stored->position.producer) : std::nullopt;
    if (const auto raised = next ? next_epoch(*next) : std::nullopt) {
      LinkProgress seed = *stored;
      seed.position.producer = producer_ = *raised;
      StepRecords records{state_record::seed(link_.ends.target, seed)};
      co_await steps_.advance(std::move(records));
      co_return;
    }
    const WriteStart start = co_await start_writing(out_, link_.ends.source);
    if (start.producer.known()) producer_ = {start.producer, ProducerEpoch{0}, Sequence{0}};
    back_.position.left_out.push_back({start.producer, TargetOffset{start.from.value}});
  }

  Task<> write(records::Batch batch) {
    steps_.require_not_taken_over();
    co_await client::produce(out_.target, link_.ends.source, batch);
    if (producer_.id.known()) producer_.sequence = batch.header().end_sequence();
  }

  [[nodiscard]] records::BatchHeader header() const {
    return {.leader_epoch = records::written_by_mirror, .producer = producer_};
  }

  // One that the cleaner has taken meanwhile has a later record, which the link copies.
  Task<> write_values() {
    constexpr std::size_t batch_bytes = std::size_t{256} << 10;
    std::set<Offset> offsets;
    for (const auto& [key, offset] : last_) {
      if (offset.known()) offsets.insert(offset);
    }
    while (!offsets.empty()) {
      records::BatchBuilder builder{header()};
      const RecordVisitor add = [&](const records::Record& record) {
        if (offsets.contains(record.offset)) builder.add(record);
        offsets.erase(offsets.begin(), offsets.upper_bound(record.offset));
        return builder.unpacked_size() < batch_bytes && !offsets.empty();
      };
      co_await visit_source(*offsets.begin(), add);
      if (builder.count() == 0) co_return;
      co_await write(builder.finish());
    }
  }

  Task<> write_tombstones() {
    std::vector<std::string> keys;
    for (const auto& [key, offset] : last_) {
      if (!offset.known()) keys.push_back(key);
    }
    const std::vector<client::Message> messages =
        tombstones_of(std::move(keys), out_.topics.promotion(link_.ends.target.topic).time);
    for (std::span<const client::Message> rest{messages}; !rest.empty();)
      co_await write(client::take_batch(rest, header()));
  }

  Switch& steps_;
  FlowPair flows_;
  FlowContext& out_;
  LinkSnapshot& link_;
  LinkProgress& back_;
  const RecordEditor editor_;
  // The keys to write, each with its last record on the source, if that has any.
  std::map<std::string, Offset, std::less<>> last_;
  records::ProducerStamp producer_;
};

}  // namespace

Task<> repair_table(Switch& steps, FlowPair flows, LinkSnapshot& link) {
  TableRepair repair{steps, flows, link};
  co_await repair.run();
}

}  // namespace twinlog::mirror
