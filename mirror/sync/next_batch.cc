#include "mirror/sync/next_batch.h"

#include "common/client/partition_io.h"
#include "mirror/pipeline/batch_stats.h"

namespace twinlog::mirror {

Task<std::optional<NextBatch>> fetch_next_batch(client::Cluster& source, TopicPartition partition,
                                                Offset next) {
  const client::FetchOptions one_batch{.bytes = 1};
  const auto fetched = co_await client::fetch_once(source, partition, next,
                                                   protocol::IsolationLevel::read_uncommitted, one_batch);
  const auto batch = records::BatchSplitter{fetched.records.bytes}.next();
  if (!batch) co_return std::nullopt;
  const records::BatchHeader& header = batch->header();
  const bool is_open = header.transactional && fetched.last_stable_offset == next;
  co_return NextBatch{stats_of(header).oldest, is_open ? header.producer.id : ProducerId{}};
}

}  // namespace twinlog::mirror
