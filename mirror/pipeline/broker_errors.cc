#include "mirror/pipeline/broker_errors.h"

#include "common/client/errors.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

std::string_view cure_for_write(ErrorCode code) {
  switch (code) {
    case ErrorCode::message_too_large: return "; raise max.message.bytes on the target topic";
    case ErrorCode::record_list_too_large: return "; raise segment.bytes on the target topic";
    case ErrorCode::invalid_timestamp:
      return "; raise message.timestamp.after.max.ms or message.timestamp.before.max.ms on the target topic";
    case ErrorCode::invalid_record:
    case ErrorCode::corrupt_message:
      return "; if it has no key, the target topic's cleanup.policy must not be compact";
    case ErrorCode::topic_authorization_failed: return "; grant WRITE on the target topic";
    case ErrorCode::not_enough_replicas:
    case ErrorCode::not_enough_replicas_after_append:
      return "; bring the target's replicas back, or lower min.insync.replicas";
    case ErrorCode::policy_violation:
      return "; if the target is overloaded, raise its quota or throttle the flow";
    case ErrorCode::unknown_server_error: return "; the target broker's log has the cause";
    default: return "";
  }
}

bool blames_sequence(ErrorCode code) {
  return code == ErrorCode::out_of_order_sequence_number || code == ErrorCode::duplicate_sequence_number ||
         code == ErrorCode::invalid_producer_epoch || code == ErrorCode::producer_fenced ||
         code == ErrorCode::unknown_producer_id;
}

bool blames_idempotence(ErrorCode code) {
  return code == ErrorCode::unsupported_for_message_format || code == ErrorCode::cluster_authorization_failed;
}

// The target has ended the transaction, as after its timeout.
bool blames_transaction(ErrorCode code) {
  return code == ErrorCode::invalid_txn_state || code == ErrorCode::transaction_abortable ||
         code == ErrorCode::invalid_producer_id_mapping;
}

// Event Hubs throttles with POLICY_VIOLATION, and Kafka gives it for no record.
bool blames_load(ErrorCode code) {
  return code == ErrorCode::policy_violation || code == ErrorCode::throttling_quota_exceeded;
}

StopCause cause_of_write(ErrorCode code) {
  if (blames_records(code)) return StopCause::refused;
  if (blames_sequence(code)) return StopCause::out_of_order;
  if (blames_transaction(code) || blames_load(code)) return StopCause::transient;
  if (blames_idempotence(code)) return StopCause::no_idempotence;
  // The pipeline picks another codec for the next try.
  if (code == ErrorCode::unsupported_compression_type) return StopCause::transient;
  return retriable(code) ? StopCause::transient : StopCause::blocked;
}

}  // namespace

bool blames_size(ErrorCode code) {
  return code == ErrorCode::message_too_large || code == ErrorCode::record_list_too_large;
}

// Before Kafka 2.4 a missing key was CORRUPT_MESSAGE.
bool blames_records(ErrorCode code) {
  return blames_size(code) || code == ErrorCode::invalid_record || code == ErrorCode::invalid_timestamp ||
         code == ErrorCode::corrupt_message;
}

bool wrote_nothing(ErrorCode code) {
  return blames_records(code) || blames_sequence(code) || blames_idempotence(code) ||
         code == ErrorCode::unsupported_compression_type || code == ErrorCode::topic_authorization_failed ||
         code == ErrorCode::not_enough_replicas || blames_load(code);
}

LinkStop stop_for_write(ErrorCode code, const std::optional<std::string>& message, SourceOffset offset) {
  return {.cause = cause_of_write(code),
          .reason = fmt::format("the target responds with {}{}", client::ApiError{code, message}.text(),
                                cure_for_write(code)),
          .offset = offset,
          // Another sequence means that more has landed than we know.
          .resolved = wrote_nothing(code) && !blames_sequence(code)};
}

LinkStop stop_for_read(ErrorCode code, SourceOffset offset) {
  const bool passes =
      code == ErrorCode::offset_out_of_range || (retriable(code) && code != ErrorCode::corrupt_message);
  const std::string_view cure =
      code == ErrorCode::topic_authorization_failed ? "; grant READ on the source topic" : "";
  return {passes ? StopCause::transient : StopCause::blocked,
          fmt::format("the source responds with {}{}", name(code), cure), offset};
}

LinkStop stop_for_failure(const Error& failure) {
  return {.cause = client::is_retriable(failure) ? StopCause::transient : StopCause::blocked,
          .reason = failure.what(),
          .site_is_down = failure.is(ErrorKind::unreachable)};
}

}  // namespace twinlog::mirror
