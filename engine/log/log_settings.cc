#include "engine/log/log_settings.h"

#include <charconv>

#include "common/base/error.h"

namespace twinlog::engine {
namespace {

class SettingsReader {
 public:
  explicit SettingsReader(const std::map<std::string, std::string>& config) : config_(&config) {}

  [[nodiscard]] const std::string* text(const std::string& key) const {
    const auto found = config_->find(key);
    return found == config_->end() ? nullptr : &found->second;
  }

  // A negative value means that there is no limit.
  template <class Number>
  void read(const std::string& key, Number& setting) const {
    const std::string* value = text(key);
    if (value == nullptr) return;
    const char* end = value->data() + value->size();
    const auto [stop, fault] =
        std::from_chars(value->data() + (value->starts_with('+') ? 1 : 0), end, setting);
    if (fault != std::errc{} || stop != end) throw Error("{} is \"{}\", which is not a number", key, *value);
    if (setting < 0) setting = std::numeric_limits<Number>::max();
  }

  void read(const std::string& key, Duration& setting) const {
    std::int64_t milliseconds = setting.count();
    read(key, milliseconds);
    setting = Duration{milliseconds};
  }

 private:
  const std::map<std::string, std::string>* config_;
};

}  // namespace

LogSettings parse_log_settings(const std::map<std::string, std::string>& topic_config) {
  const SettingsReader reader{topic_config};
  LogSettings settings;
  reader.read("retention.ms", settings.retention);
  reader.read("retention.bytes", settings.retention_bytes);
  reader.read("segment.bytes", settings.segment_bytes);
  reader.read("segment.ms", settings.segment_time);
  reader.read("segment.jitter.ms", settings.segment_jitter);
  reader.read("segment.index.bytes", settings.segment_index_bytes);
  reader.read("index.interval.bytes", settings.index_interval_bytes);
  reader.read("flush.messages", settings.flush_messages);
  reader.read("flush.ms", settings.flush_time);
  reader.read("delete.retention.ms", settings.delete_retention);
  reader.read("min.compaction.lag.ms", settings.min_compaction_lag);
  reader.read("max.compaction.lag.ms", settings.max_compaction_lag);
  reader.read("min.cleanable.dirty.ratio", settings.min_cleanable_dirty_ratio);
  reader.read("max.message.bytes", settings.max_message_bytes);
  reader.read("message.timestamp.before.max.ms", settings.timestamp_before_max);
  reader.read("message.timestamp.after.max.ms", settings.timestamp_after_max);
  reader.read("min.insync.replicas", settings.min_insync_replicas);

  if (const std::string* policy = reader.text("cleanup.policy")) {
    settings.cleanup_delete = policy->find("delete") != std::string::npos;
    settings.cleanup_compact = policy->find("compact") != std::string::npos;
  }
  if (const std::string* type = reader.text("message.timestamp.type")) {
    settings.log_append_time = *type == "LogAppendTime";
  }
  if (const std::string* codec = reader.text("compression.type"); codec != nullptr && *codec != "producer") {
    settings.codec = records::parse_codec(*codec);
    if (!settings.codec) throw Error("compression.type is \"{}\", which is not a codec", *codec);
  }
  return settings;
}

}  // namespace twinlog::engine
