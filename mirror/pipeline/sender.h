#pragma once

#include <deque>

#include "common/io/scope.h"
#include "common/protocol/messages/produce.h"
#include "mirror/pipeline/batch_link.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// Produces for links that one target broker leads, pipelined on a connection of its own.
class Sender {
 public:
  Sender(PipelineContext& context, BrokerId broker, BatchLinkOwner& owner);

  void start() { tasks_.spawn(run()); }

  // Queues a link that has a batch to send.
  void offer(const BatchLinkPointer& link);
  // Queues the links that the lease or the transaction has held back, before all others.
  void offer_held();
  // Sends all that the queued links can.
  void flush();
  // Fails the requests in flight, whose outcome is then unknown.
  void disconnect(std::string_view reason) {
    if (connection_) connection_->close(reason);
  }
  // Whether the broker on its connection may have restarted since the link looked at the target.
  [[nodiscard]] bool has_reconnected(const BatchLink& link) const {
    return reconnected_at_ > link.assignment.target_listed;
  }

 private:
  struct InFlight {
    client::Connection::Ticket<protocol::ProduceRequest> ticket;
    std::vector<BatchLinkPointer> links;  // In the order of their target partitions.
    std::size_t bytes = 0;                // 0 once the request limit has been told of its loss.
    std::size_t depth = 0;                // Of the pipeline, with this request.
    Instant sent = steady_now();
  };

  Task<> run();
  Task<> connect();
  Task<> receive_oldest();
  void note_disconnect();
  [[nodiscard]] bool is_near() const;
  [[nodiscard]] bool has_room() const;
  void send_one_request();
  // Whether the lease and the transaction let the link send now.
  bool clears(BatchLink& link, Instant now);
  void take_result(BatchLink& link, const protocol::ProduceResponse::Partition& result, bool all_refused);

  PipelineContext* context_;
  BrokerId broker_;
  BatchLinkOwner* owner_;
  std::size_t request_bytes_;  // One batch alone may be larger.
  std::shared_ptr<client::Connection> connection_;
  Instant reconnected_at_;
  std::deque<BatchLinkPointer> queue_;
  std::vector<BatchLinkPointer> held_;
  std::deque<InFlight> in_flight_;
  std::optional<std::size_t> timely_depth_;  // By the last response.
  io::Event work_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
