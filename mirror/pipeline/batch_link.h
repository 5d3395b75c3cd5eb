#pragma once

#include <memory>

#include "mirror/pipeline/forwarder.h"
#include "mirror/pipeline/memory_budget.h"
#include "mirror/pipeline/request_limit.h"
#include "mirror/pipeline/send_window.h"
#include "mirror/pipeline/source_watch.h"

namespace twinlog::mirror {

class Fetcher;
class Sender;

// The links to one target broker.
struct TargetBroker {
  MemoryBudget::AccountPointer memory;
  std::size_t links_with_batches = 0;
  bool holds_back_reads = false;  // A link was not read for want of memory.
};

// A link inside the pipeline, shared by the fetcher that fills its window and the sender that drains it.
struct BatchLink {
  LinkAssignment assignment;
  ForwardRules rules;
  SendWindow window;
  SourceOffset fetch_offset;
  SourceOffset session_offset;  // What its fetch session holds. Unknown if that lacks the link.
  bool in_fetch = false;        // Part of the fetch that is under way.
  bool has_changed = false;     // Since its fetcher's last request.
  bool is_read_ahead = false;   // Its fetcher leaves it out meanwhile.
  bool awaits_sender = false;   // In its sender's queue, or held back there.
  bool has_sequence = false;    // Borrowed from the transaction.
  bool holds_memory = false;
  TargetBroker* target = nullptr;
  Fetcher* fetcher = nullptr;
  Sender* sender = nullptr;  // Null once the link has stopped.
  SourceWatch source;
};

using BatchLinkPointer = std::shared_ptr<BatchLink>;

// The pipeline, as its fetchers and senders see it.
class BatchLinkOwner {
 public:
  virtual ~BatchLinkOwner() = default;

  // Whether to read more for the link.
  [[nodiscard]] virtual bool has_room(const BatchLink& link) const = 0;
  // Takes what was read for the link. `memory` is held until the last of it is acknowledged.
  virtual void read(const BatchLinkPointer& link, Forwarded forwarded,
                    const std::shared_ptr<const void>& memory) = 0;
  // A sender has opened a connection, and sent nothing on it yet.
  virtual void connected(const Sender& sender) = 0;
  // The link's window has changed.
  virtual void changed(const BatchLinkPointer& link) = 0;
  // A round of changes is complete, so what they made ready can go in full requests.
  virtual void flush() = 0;
  virtual void copied(const BatchLink& link, const std::vector<Run>& runs, const BatchStats& stats) = 0;
  virtual RequestLimit& request_limit() = 0;
  // The target has refused a batch in this codec. Returns whether another codec will be tried.
  virtual bool try_another_codec(protocol::ErrorCode refusal, records::Codec codec) = 0;
};

}  // namespace twinlog::mirror
