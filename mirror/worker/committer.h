#pragma once

#include "mirror/link/links.h"

namespace twinlog::mirror {

// Under exactly-once, commits what all of a worker's links have written together with their progress. After
// any doubt it aborts, and the links go on from the progress that was last committed.
class Committer {
 public:
  Committer(FlowContext& flow, PipelineContext& context, Links& links, std::string transactional_id);

  // A Job: sees one transaction through, or starts afresh.
  Task<bool> step();
  // A StoreProgress. Throws ErrorKind::retriable if the changes may have been given up.
  Task<> store();

 private:
  Task<> start_afresh();
  Task<> stay_open();
  Task<> add_wanted();
  Task<> commit();
  Task<Offset> write(std::span<const client::Message> messages);

  PipelineContext* context_;
  FlowContext* flow_;
  Transaction* transaction_;
  Links* links_;
  std::string transactional_id_;
  Duration interval_;
  // Each time that the journal's changes are taken has a number.
  std::int64_t taken_ = 0;
  std::int64_t committed_ = 0;
  std::int64_t awaited_ = 0;
  std::int64_t fresh_starts_ = 0;
  io::Event ended_;
};

}  // namespace twinlog::mirror
