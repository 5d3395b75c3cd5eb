#include "mirror/link/new_producer.h"

#include "common/base/log.h"
#include "common/client/errors.h"
#include "common/protocol/messages/init_producer_id.h"

namespace twinlog::mirror {

Task<records::ProducerStamp> new_producer(FlowContext& flow) {
  const protocol::InitProducerIdRequest request;
  const auto connection = co_await flow.target.any_broker();
  protocol::ErrorCode error = protocol::ErrorCode::unsupported_version;
  if (connection->version_of(protocol::InitProducerIdRequest::api)) {
    const auto response = co_await connection->call(request);
    error = response.error_code;
    if (error == protocol::ErrorCode::none)
      co_return records::ProducerStamp{response.producer_id, response.producer_epoch, Sequence{0}};
  }
  if (retriable(error)) throw client::kafka_error(error, "asking the target for a producer id");
  report_no_idempotence(flow.settings, name(error));
  co_return records::ProducerStamp{};
}

void report_no_idempotence(const FlowSettings& flow, std::string_view cause) {
  log::trouble(
      flow.name() + " idempotence",
      fmt::format(
          "{}: the target refuses idempotent writes ({}), so each partition sends one batch at a time "
          "and the copy is at-least-once: a fault can repeat records, and loses none",
          flow.name(), cause),
      "refused");
}

}  // namespace twinlog::mirror
