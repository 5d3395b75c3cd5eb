#include "common/rdkafka/handle.h"

#include <librdkafka/rdkafka.h>

#include <array>
#include <span>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/rdkafka/login.h"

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

Handle::Handle(const client::SiteSettings& site) : site_(site), login_(std::make_unique<Login>(site)) {}
Handle::~Handle() = default;

void Handle::open(Role role, Config config, const std::function<void(rd_kafka_conf_t*)>& prepare) {
  login_->add_to(config);
  if (log::enabled(log::Level::debug)) config["debug"] = "broker,topic";
  Owned<rd_kafka_conf_t> conf = to_native(config, site_.alias);
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), log_line);
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    static_cast<Handle*>(self)->note_error(code, reason);
  });
  rd_kafka_conf_set_stats_cb(conf.get(), [](rd_kafka_t*, char* json, std::size_t size, void* self) {
    static_cast<Handle*>(self)->statistics_.assign(json, size);
    return 0;
  });
  rd_kafka_conf_set_socket_cb(conf.get(), [](int domain, int type, int protocol, void* self) {
    return static_cast<Handle*>(self)->login_->open_socket(domain, type, protocol);
  });
  if (login_->relay() != nullptr) {
    rd_kafka_conf_set_connect_cb(
        conf.get(), [](int socket, const sockaddr*, int, const char* broker, void* self) {
          return static_cast<Handle*>(self)->login_->relay()->connect(socket, broker);
        });
  }
  if (login_->uses_tokens()) {
    rd_kafka_conf_enable_sasl_queue(conf.get(), 1);
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(
        conf.get(), [](rd_kafka_t* client, const char*, void* self) {
          static_cast<Handle*>(self)->login_->refresh_token(client);
        });
  }
  if (prepare) prepare(conf.get());

  Reason reason{};
  const rd_kafka_type_t type = role == Role::consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER;
  client_.reset(rd_kafka_new(type, conf.get(), reason.data(), reason.size()));
  if (!client_) throw Error("site {}: librdkafka cannot start: {}", site_.alias, reason.data());
  [[maybe_unused]] const rd_kafka_conf_t* owned_by_client = conf.release();
  // Fetching a token blocks, so it is left to a thread of librdkafka's.
  if (login_->uses_tokens()) rd_kafka_error_destroy(rd_kafka_sasl_background_callbacks_enable(get()));
}

bool Handle::outdated() const { return login_->outdated(); }

std::optional<Listing> Handle::list(Duration timeout) {
  const rd_kafka_metadata_t* response = nullptr;
  if (rd_kafka_metadata(get(), 1, nullptr, &response, static_cast<int>(timeout.count())) != 0)
    return std::nullopt;
  const std::unique_ptr<const rd_kafka_metadata_t, decltype(&rd_kafka_metadata_destroy)> owner{
      response, rd_kafka_metadata_destroy};
  Listing listing;
  for (const auto& broker : std::span{response->brokers, response->brokers + response->broker_cnt}) {
    listing.brokers.insert({broker.host, static_cast<std::uint16_t>(broker.port)});
  }
  for (const auto& topic : std::span{response->topics, response->topics + response->topic_cnt})
    listing.topics.emplace(topic.topic, topic.partition_cnt);
  reached();
  return listing;
}

void Handle::complain() const {
  if (!trouble_.empty() && !refused()) log::trouble(alias(), trouble_, "no connection");
}

std::optional<Listing> Handle::list_or_complain() {
  constexpr Duration timeout{2'000};
  std::optional<Listing> listing = list(timeout);
  if (listing) {
    log::resolved(alias(), fmt::format("site {} responds again", alias()));
  } else {
    complain();
  }
  return listing;
}

rd_kafka_topic_t* Handle::topic(const std::string& name) {
  Owned<rd_kafka_topic_t>& topic = topics_[name];
  if (!topic) topic.reset(rd_kafka_topic_new(get(), name.c_str(), nullptr));
  if (!topic)
    throw Error("site {}: topic {}: {}", site_.alias, name, rd_kafka_err2str(rd_kafka_last_error()));
  return topic.get();
}

void Handle::reached() {
  trouble_.clear();
  if (std::exchange(refusal_logged_, false)) {
    log::resolved("librdkafka " + alias(), fmt::format("site {} accepts the connection now", alias()));
  }
}

void Handle::note_error(int code, std::string reason) {
  const auto mentions = [&](std::string_view words) { return reason.find(words) != std::string::npos; };
  const bool names_a_cause = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__RESOLVE ||
                             code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  // Brokers close working connections when they are idle or their session ends.
  if (!names_a_cause || mentions(" in state UP")) return;
  reason.erase(std::min(reason.find(" (after "), reason.size()));
  trouble_ = fmt::format("site {}: {}{}", alias(), reason, Login::cure_for(reason));
  // All that librdkafka sees of a relay's failure is a closed connection.
  const Relay::Failure relayed =
      login_->relay() == nullptr ? Relay::Failure{} : login_->relay()->last_failure();
  if (!relayed.text.empty()) trouble_ = relayed.text;
  // In TLS 1.3 a certificate is refused after the handshake, which librdkafka counts as a transport error.
  if (relayed.is_refusal || code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
      mentions(" alert ") || mentions("require SASL")) {
    refusal_logged_ = true;
    log::trouble("librdkafka " + alias(), trouble_, std::to_string(code));
  }
}

}  // namespace twinlog::rdkafka
