#include "common/rdkafka/producer.h"

#include <librdkafka/rdkafka.h>

namespace twinlog::rdkafka {
namespace {

Delivery failure(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__FATAL:
      return {.fate = DeliveryStatus::withdrawn, .cause = "it was not acknowledged"};
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
      return {.fate = DeliveryStatus::too_large,
              .cause = "MESSAGE_TOO_LARGE; raise the topic's max.message.bytes"};
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      return {.fate = DeliveryStatus::too_large,
              .cause = "RECORD_LIST_TOO_LARGE; raise the topic's segment.bytes"};
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
      return {.fate = DeliveryStatus::refused,
              .cause =
                  "INVALID_TIMESTAMP; raise the topic's message.timestamp.after.max.ms or "
                  "message.timestamp.before.max.ms"};
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:  // The response of brokers before 2.4.
      return {.fate = DeliveryStatus::refused,
              .cause = "INVALID_RECORD; a topic with cleanup.policy=compact takes no record without a key"};
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
      return {.fate = DeliveryStatus::failed,
              .cause =
                  "POLICY_VIOLATION; the topic may be fenced because another site is live, which `twinlog "
                  "status` shows, or the site may be over its quota"};
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      return {.fate = DeliveryStatus::denied,
              .cause = "TOPIC_AUTHORIZATION_FAILED; grant WRITE on the topic"};
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
      return {.fate = DeliveryStatus::denied,
              .cause = "UNSUPPORTED_COMPRESSION_TYPE; set the producer's compression.type to another codec"};
    default: return {.fate = DeliveryStatus::failed, .cause = rd_kafka_err2str(error)};
  }
}

// Null only for an absent field: an empty view's own pointer may be null too.
void* bytes_of(const std::optional<std::string_view>& field) {
  if (!field) return nullptr;
  return const_cast<char*>(field->empty() ? "" : field->data());
}

rd_kafka_headers_t* to_native(const std::vector<records::Header>& headers) {
  if (headers.empty()) return nullptr;
  rd_kafka_headers_t* native = rd_kafka_headers_new(headers.size());
  for (const records::Header& header : headers) {
    rd_kafka_header_add(native, static_cast<const char*>(bytes_of(header.key)), std::ssize(header.key),
                        bytes_of(header.value), std::ssize(header.value.value_or("")));
  }
  return native;
}

}  // namespace

Producer::Producer(const client::SiteSettings& site, const Config& config, Report report)
    : Handle(site),
      report_(std::move(report)),
      awaits_acks_(!config.contains("acks") || config.at("acks") != "0") {
  open(Role::producer, config, [](rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
      static_cast<Producer*>(static_cast<Handle*>(self))->deliver(*message);
    });
  });
}

Producer::~Producer() {
  rd_kafka_purge(get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
}

void Producer::send(const TopicPartition& to, const records::Record& record, void* tag) {
  rd_kafka_topic_t* native_topic = topic(to.topic);
  rd_kafka_headers_t* headers = to_native(record.headers);
  const std::int64_t timestamp = epoch_ms(record.timestamp);
  const rd_kafka_resp_err_t error =
      rd_kafka_producev(get(), RD_KAFKA_V_RKT(native_topic), RD_KAFKA_V_PARTITION(to.partition),
                        RD_KAFKA_V_KEY(bytes_of(record.key), record.key.value_or("").size()),
                        RD_KAFKA_V_VALUE(bytes_of(record.value), record.value.value_or("").size()),
                        RD_KAFKA_V_TIMESTAMP(timestamp == 0 ? 1 : timestamp), RD_KAFKA_V_HEADERS(headers),
                        RD_KAFKA_V_OPAQUE(tag), RD_KAFKA_V_END);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
    ++unreported_;
    return;
  }
  if (headers != nullptr) rd_kafka_headers_destroy(headers);
  report_(tag, failure(error));
}

void Producer::deliver(const rd_kafka_message_t& message) {
  --unreported_;
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR && (message.offset >= 0 || !awaits_acks_)) {
    reached();
    report_(message._private, {.offset = Offset{message.offset}});
    return;
  }
  // A repeat that the broker recognised can be acknowledged without an offset.
  Delivery delivery =
      message.err == RD_KAFKA_RESP_ERR_NO_ERROR
          ? Delivery{.fate = DeliveryStatus::failed, .cause = "it was acknowledged without an offset"}
          : failure(message.err);
  delivery.in_doubt = rd_kafka_message_status(&message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED;
  format_refused_ |= message.err == RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT;
  report_(message._private, delivery);
}

void Producer::poll(Duration timeout) { rd_kafka_poll(get(), static_cast<int>(timeout.count())); }

void Producer::withdraw_queued() {
  rd_kafka_purge(get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
}

bool Producer::broken() const {
  return rd_kafka_fatal_error(get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool Producer::idempotence_refused() const {
  const rd_kafka_resp_err_t error = rd_kafka_fatal_error(get(), nullptr, 0);
  return error == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
         error == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE ||
         (error == RD_KAFKA_RESP_ERR__GAPLESS_GUARANTEE && format_refused_);
}

}  // namespace twinlog::rdkafka
