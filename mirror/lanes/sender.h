#pragma once

#include <deque>

#include "common/client/cluster.h"
#include "common/protocol/messages/produce.h"
#include "mirror/lanes/batch_link.h"

namespace twinlog::mirror {

// Produces for all links that one target broker leads, pipelined on a connection of its own.
class Sender {
 public:
  // REQUIRES: the arguments and this outlive the current loop's tasks.
  Sender(client::Cluster& target, BrokerId broker, BatchLinkOwner& owner);
  ~Sender();
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  // Queues a link that has a batch to send.
  void offer(const BatchLinkPointer& link);
  // Sends all that the queued links can.
  void flush();

 private:
  struct InFlight {
    client::Connection::Ticket<protocol::ProduceRequest> ticket;
    std::vector<BatchLinkPointer> links;  // In the order of their target partitions.
  };

  Task<> run();
  Task<> connect();
  Task<> receive_oldest();
  void send_one_request();
  void take_answer(BatchLink& link, const protocol::ProduceResponse::Partition& answer);

  client::Cluster* target_;
  BrokerId broker_;
  BatchLinkOwner* owner_;
  std::shared_ptr<client::Connection> connection_;
  std::deque<BatchLinkPointer> queue_;
  std::deque<InFlight> in_flight_;
  io::Event work_;
};

}  // namespace twinlog::mirror
