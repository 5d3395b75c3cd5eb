#include "common/rdkafka/handle.h"

#include <librdkafka/rdkafka.h>

#include <array>

#include "common/base/error.h"
#include "common/base/log.h"

namespace twinlog::rdkafka {
namespace {

using Reason = std::array<char, 512>;

void log_line(const rd_kafka_t* /*client*/, int /*level*/, const char* facility, const char* text) {
  log::debug("librdkafka: {}: {}", facility, text);
}

Owned<rd_kafka_conf_t> to_native(const Config& config, const std::string& alias) {
  Owned<rd_kafka_conf_t> conf{rd_kafka_conf_new()};
  for (const auto& [name, value] : config) {
    Reason reason{};
    if (rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason.data(), reason.size()) != 0) {
      throw Error("site {}: librdkafka refuses {}: {}", alias, name, reason.data());
    }
  }
  return conf;
}

}  // namespace

void Release::operator()(rd_kafka_t* client) const {
  rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}
void Release::operator()(rd_kafka_conf_t* conf) const { rd_kafka_conf_destroy(conf); }
void Release::operator()(rd_kafka_topic_t* topic) const { rd_kafka_topic_destroy(topic); }
void Release::operator()(rd_kafka_queue_t* queue) const {
  rd_kafka_queue_cb_event_enable(queue, nullptr, nullptr);
  rd_kafka_queue_destroy(queue);
}

Handle::Handle(const client::SiteSettings& site, Wake wake) : site_(site), wake_(std::move(wake)) {}
Handle::~Handle() = default;

void Handle::open(Role role, const Config& config, const std::function<void(rd_kafka_conf_t*)>& prepare) {
  Owned<rd_kafka_conf_t> conf = to_native(config, site_.alias);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    static_cast<Handle*>(self)->note_error(code, reason);
  });
  if (prepare) prepare(conf.get());

  Reason reason{};
  const rd_kafka_type_t type = role == Role::consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER;
  client_.reset(rd_kafka_new(type, conf.get(), reason.data(), reason.size()));
  if (!client_) throw Error("site {}: librdkafka cannot start: {}", site_.alias, reason.data());
  [[maybe_unused]] const rd_kafka_conf_t* owned_by_client = conf.release();
  events_.reset(rd_kafka_queue_get_main(get()));
  wake_on(events_.get());
}

rd_kafka_topic_t* Handle::topic(const std::string& name) {
  Owned<rd_kafka_topic_t>& topic = topics_[name];
  if (!topic) topic.reset(rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic)
    throw Error("site {}: topic {}: {}", site_.alias, name, rd_kafka_err2str(rd_kafka_last_error()));
  return topic.get();
}

void Handle::wake_on(rd_kafka_queue_t* queue) {
  if (!wake_) return;
  rd_kafka_queue_cb_event_enable(
      queue, [](rd_kafka_t*, void* wake) { (*static_cast<Wake*>(wake))(); }, &wake_);
}

void Handle::reached() { trouble_.clear(); }

void Handle::note_error(int code, std::string reason) {
  const bool names_a_cause = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__RESOLVE ||
                             code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  // Brokers close working connections when they are idle or their session ends.
  if (!names_a_cause || reason.find(" in state UP") != std::string::npos) return;
  reason.erase(std::min(reason.find(" (after "), reason.size()));
  trouble_ = fmt::format("site {}: {}", site_.alias, reason);
}

}  // namespace twinlog::rdkafka
