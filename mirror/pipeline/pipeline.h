#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <memory>
#include "common/io/task.h"
#include "common/records/batch.h"
#include "mirror/model/offsets.h"
#include "mirror/pipeline/batch_stats.h"

namespace twinlog::mirror {

using LinkId = Strong<struct LinkIdTag, std::int32_t>;

enum class StopCause : std::uint8_t {
  requested,       // By stop().
  transient,       // A leader moved, a connection broke, an offset is out of range.
  blocked,         // Lasts until the operator acts: missing ACLs, a damaged source batch.
  refused,         // The target refuses the record at `offset`. All before it was reported as copied.
  out_of_order,    // The target expects another sequence, or has seen a higher epoch.
  no_idempotence,  // The target refuses batches that carry a producer id.
};

struct LinkStop {
  StopCause cause = StopCause::requested;
  std::string reason;  // For the operator: what happened, and the cure if there is one.
  SourceOffset offset;
  // Whether every write has a known outcome. If not, more may have landed than was reported, or still may.
  bool resolved = true;
  bool site_is_down = false;  // The log has said so already.
};

// What becomes of a source batch, by who wrote it.
struct Screening {
  bool copies = true;
  std::optional<LinkStop> stop;  // If set, the link ends before the batch.
};
// May be called on another thread, for one link's batches in order.
using BatchScreen = std::function<Screening(const records::BatchHeader&)>;

// All that a pipeline needs to copy one partition.
struct LinkAssignment {
  LinkId id;
  TopicPartition source;
  TopicPartition target;
  SourceOffset from;

  std::optional<SourceOffset> until;  // A batch that begins here or later ends the link, as stop() does.
  Uuid source_topic_id;
  BrokerId source_leader;
  LeaderEpoch source_epoch;
  BrokerId target_leader;
  records::ProducerStamp producer;  // The sequence is that of the next record.
  bool target_stamps_time = false;  // The target topic uses LogAppendTime.
  bool keeps_offsets = false;
  // When each site's offsets were listed. The link stops if its leader there may have restarted since, and
  // so have lost records.
  Instant source_listed = Instant::max();
  Instant target_listed = Instant::max();
  // If set, it is awaited after each fetch that brought batches, and its result judges them. Does not throw.
  std::function<Task<BatchScreen>()> screen;
};

// Told on the pipeline's loop, and for each link in source order. It must not call back into the pipeline.
class PipelineListener {
 public:
  virtual ~PipelineListener() = default;

  // The target has acknowledged these. Source offsets since the last report hold nothing to copy.
  virtual void copied(LinkId link, Run run) = 0;
  // Nothing before `next` is left to copy: markers, aborted or filtered records, compaction gaps.
  virtual void passed(LinkId link, SourceOffset next) = 0;
  // Each of the source's leader epochs, before anything from there on is reported.
  virtual void epoch_began(LinkId link, EpochStart start) = 0;
  // The highest timestamp in a fetch, before anything in it is reported.
  virtual void read(LinkId link, SourceOffset from, Timestamp max_timestamp) = 0;
  virtual void read_transaction(LinkId link, Timestamp time) = 0;
  virtual void left_out(LinkId link, SourceOffset last) = 0;
  // A fetch has shown that the source's cleaner removed records at or after `first`. It comes before that
  // fetch's batches are reported.
  virtual void found_gap(LinkId /*link*/, SourceOffset /*first*/) {}
  // For metrics.
  virtual void fetched(LinkId /*link*/, const BatchStats& /*stats*/) {}
  virtual void acknowledged(LinkId /*link*/, const BatchStats& /*stats*/) {}
  // The last word on a link until it is started again. The pipeline holds nothing of it any more.
  virtual void stopped(LinkId link, LinkStop stop) = 0;
};

struct PipelineContext;

// Moves records from source partitions to target partitions, in order and never past one that failed.
// It stores nothing and does not recover: after a fault it stops the link, and its owner finds out
// what landed and starts it again. All calls are made on one loop.
class Pipeline {
 public:
  virtual ~Pipeline() = default;

  // Its background work, which never ends.
  virtual Task<> run() = 0;

  // REQUIRES: the link is not running in this pipeline.
  virtual void start(LinkAssignment assignment) = 0;
  // Sends no more, waits for what is in flight, and then reports the link as stopped.
  virtual void stop(LinkId link) = 0;
};

// It fetches record batches and produces them, unopened where it can.
std::unique_ptr<Pipeline> make_pipeline(PipelineContext& context, PipelineListener& listener);

}  // namespace twinlog::mirror
