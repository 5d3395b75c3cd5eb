#pragma once

#include <memory>

#include "mirror/lanes/forwarder.h"
#include "mirror/lanes/send_window.h"

namespace twinlog::mirror {

// A link inside the batch lane, shared by the fetcher that fills its window and the sender that drains it.
struct BatchLink {
  LinkOrder order;
  ForwardRules rules;
  SendWindow window;
  SourceOffset fetch_offset;
  bool in_fetch = false;       // Named in the fetch that is under way.
  bool awaits_sender = false;  // In its sender's queue.
};

using BatchLinkPointer = std::shared_ptr<BatchLink>;

// The lane, as its fetchers and senders see it.
class BatchLinkOwner {
 public:
  virtual ~BatchLinkOwner() = default;

  // The link's window has changed.
  virtual void changed(const BatchLinkPointer& link) = 0;
  // A round of changes is complete, so what they made ready can go in full requests.
  virtual void flush() = 0;
  virtual void epoch_began(const BatchLink& link, EpochStart start) = 0;
  virtual void copied(const BatchLink& link, const Run& run) = 0;
  virtual void codec_refused(records::Codec codec) = 0;
};

}  // namespace twinlog::mirror
