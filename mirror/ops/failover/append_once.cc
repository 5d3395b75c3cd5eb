#include "mirror/ops/failover/append_once.h"

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/client/transactions.h"
#include "common/records/batch_builder.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror {
namespace {

class OnceAppender {
 public:
  OnceAppender(const Destination& destination, Offset from)
      : to_(&destination), read_to_(destination.start.from), next_(from) {}

  [[nodiscard]] Offset next() const { return next_; }
  [[nodiscard]] Offset landed_end() const { return landed_end_; }

  Task<> catch_up() {
    client::Cluster& site = to_->into.target_admin;
    const Offset end = co_await client::list_offset(site, to_->partition, protocol::latest_timestamp);
    client::PartitionReader reader{
        site, to_->partition, read_to_, end, {.isolation = protocol::IsolationLevel::read_uncommitted}};
    while (!reader.is_done()) {
      const std::vector<records::Batch> batches = co_await reader.read();
      for (const records::Batch& batch : batches) note(batch);
    }
    read_to_ = std::max(read_to_, end);
  }

  // Returns false when nothing is left.
  Task<bool> append_batch(const RecordSource& read) {
    constexpr std::size_t batch_bytes = std::size_t{256} << 10;
    records::BatchHeader header{.leader_epoch = records::written_by_mirror};
    if (to_->start.producer.known()) header.producer = {to_->start.producer, ProducerEpoch{0}, sequence_};
    records::BatchBuilder builder{header};
    const std::string time = std::to_string(epoch_ms(to_->time));
    const RecordVisitor add = [&](records::Record record) {
      // A large record goes alone, so that a batch is never larger than the one that it came from.
      const std::size_t size = record.key.value_or("").size() + record.value.value_or("").size();
      if (builder.count() > 0 && builder.unpacked_size() + size > batch_bytes) return false;
      const std::string origin = std::to_string(record.offset.value);
      record.headers.insert(record.headers.end(), {{origin_offset_header, origin}, {to_->mark, time}});
      builder.add(record);
      return true;
    };
    const Offset from = next_;
    co_await read(from, add);
    if (builder.count() == 0) co_return false;
    std::optional<Error> failure;
    try {
      co_await client::produce(to_->into.target, to_->partition, builder.finish());
    } catch (const Error& error) {
      failure = error;
    }
    // Another writer may have taken the sequence.
    co_await catch_up();
    if (next_ == from) throw_if_failed(failure);
    if (next_ == from)
      throw Error("records that were written to {} are not there", to_string(to_->partition));
    co_return true;
  }

 private:
  void note(const records::Batch& batch) {
    const records::BatchHeader& header = batch.header();
    const bool is_ours = header.producer.id == to_->start.producer;
    if (is_ours) sequence_ = header.end_sequence();
    // Format 1 wrote them without an id.
    if (!is_ours && header.producer.id.known()) return;
    records::RecordReader reader{batch, records::Unpacking::in_pieces};
    while (const records::Record* record = reader.next()) {
      const Offset origin = to_->origin_of(*record);
      if (origin.known()) landed_end_ = record->offset + 1;
      next_ = std::max(next_, origin + 1);
    }
  }

  const Destination* to_;
  Offset read_to_;
  Offset next_;
  Offset landed_end_;
  Sequence sequence_{0};
};

Task<bool> append_the_rest(OnceAppender& appender, const RecordSource& read) {
  co_await appender.catch_up();
  for (bool has_more = true; has_more;) has_more = co_await appender.append_batch(read);
  co_return true;
}

}  // namespace

Task<WriteStart> start_writing(FlowContext& into, TopicPartition partition) {
  WriteStart start;
  const Job ask = [&]() -> Task<bool> {
    start.from = co_await client::list_offset(into.target_admin, partition, protocol::latest_timestamp);
    start.producer = co_await client::init_producer_id(into.target);
    co_return true;
  };
  co_await with_retries(ask);
  co_return start;
}

Task<Offset> written_end(const Destination& destination, Offset from) {
  OnceAppender appender{destination, from};
  co_await appender.catch_up();
  co_return appender.next();
}

Task<Appended> append_once(const Destination& destination, Offset from, RecordSource read) {
  OnceAppender appender{destination, from};
  const Job append = [&] { return append_the_rest(appender, read); };
  co_await with_retries(append);
  co_return Appended{appender.next(), appender.landed_end()};
}

}  // namespace twinlog::mirror
