#pragma once

#include <optional>

#include "common/client/topics.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

// A record that the target refuses under exactly-once. Each try leaves a marker in the target partition, so
// it is tried again only when the target topic's settings have changed, or after a long while.
class RejectedRecord {
 public:
  static constexpr Duration longest_wait{300'000};

  explicit RejectedRecord(LinkStop stop) : stop_(std::move(stop)) {}

  // Counts the try, if it is due. Settings that could not be read are empty, and rule out nothing.
  bool take_try(const client::TopicConfigs& settings, Instant now) {
    if (!settings.empty() && settings == tried_under_ && now - tried_ < longest_wait) return false;
    tried_under_ = settings;
    tried_ = now;
    return true;
  }
  // The last try ended before it reached the record.
  void give_try_back() { tried_under_.clear(); }
  [[nodiscard]] const LinkStop& stop() const { return stop_; }

 private:
  LinkStop stop_;
  client::TopicConfigs tried_under_;
  Instant tried_;
};

}  // namespace twinlog::mirror
