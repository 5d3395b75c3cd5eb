#include "common/rdkafka/message.h"

#include <librdkafka/rdkafka.h>

#include "common/base/error.h"

namespace twinlog::rdkafka {
namespace {

std::optional<std::string_view> nullable(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view{static_cast<const char*>(bytes), size};
}

}  // namespace

void Message::Destroy::operator()(rd_kafka_message_t* message) const { rd_kafka_message_destroy(message); }

Message::Kind Message::kind() const {
  switch (message_->err) {
    case RD_KAFKA_RESP_ERR_NO_ERROR: return Kind::record;
    case RD_KAFKA_RESP_ERR__PARTITION_EOF: return Kind::end;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__FATAL: return Kind::fatal_error;
    default: return Kind::retriable_error;
  }
}

TopicPartition Message::partition() const {
  return {message_->rkt != nullptr ? rd_kafka_topic_name(message_->rkt) : "", message_->partition};
}

Offset Message::offset() const { return Offset{message_->offset}; }
std::string Message::reason() const { return rd_kafka_message_errstr(message_.get()); }

bool Message::has_append_time() const {
  rd_kafka_timestamp_type_t type{};
  rd_kafka_message_timestamp(message_.get(), &type);
  return type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME;
}

records::Record Message::record() const {
  records::Record record{
      .offset = offset(),
      .timestamp = Timestamp{Duration{rd_kafka_message_timestamp(message_.get(), nullptr)}},
      .key = nullable(message_->key, message_->key_len),
      .value = nullable(message_->payload, message_->len)};
  rd_kafka_headers_t* headers = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_message_headers(message_.get(), &headers);
  if (error == RD_KAFKA_RESP_ERR__NOENT) return record;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw Error(ErrorKind::malformed, "the headers at offset {} are damaged, or more than 100,000",
                message_->offset);
  }
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  while (rd_kafka_header_get_all(headers, record.headers.size(), &name, &value, &size) == 0) {
    record.headers.push_back({.key = name, .value = nullable(value, size)});
  }
  return record;
}

std::size_t weight(const records::Record& record) {
  constexpr std::size_t record_overhead = 512;
  constexpr std::size_t header_overhead = 128;
  std::size_t bytes = record_overhead + record.key.value_or("").size() + record.value.value_or("").size();
  for (const records::Header& header : record.headers) {
    bytes += header_overhead + header.key.size() + header.value.value_or("").size();
  }
  return bytes;
}

}  // namespace twinlog::rdkafka
