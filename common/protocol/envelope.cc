#include "common/protocol/envelope.h"

namespace twinlog::protocol {
namespace {

constexpr Format header_format{};  // The client id keeps its old encoding in every version.
constexpr std::uint8_t no_tags = 0;

// A client must be able to read this response before it knows which versions the broker has.
bool response_header_has_tags(const Api& api, Version version) {
  return api.format(version).flexible && api.key != api_versions_key;
}

}  // namespace

Encoder start_request(const Api& api, const RequestHeader& header) {
  Encoder encoder{header_format};
  encoder.put(header);
  if (api.format(header.version).flexible) encoder.put(no_tags);
  encoder.set_format(api.format(header.version));
  return encoder;
}

Encoder start_response(const Api& api, const RequestHeader& request) {
  Encoder encoder{api.format(request.version)};
  encoder.put(request.correlation_id);
  if (response_header_has_tags(api, request.version)) encoder.put(no_tags);
  return encoder;
}

Decoder open_request(const Api& api, Bytes frame) {
  Decoder decoder{std::move(frame), header_format};
  RequestHeader header;
  decoder.get(header);
  if (api.format(header.version).flexible) decoder.skip_tags();
  decoder.set_format(api.format(header.version));
  return decoder;
}

Decoder open_response(const Api& api, Version version, Bytes frame) {
  Decoder decoder{std::move(frame), api.format(version)};
  std::int32_t correlation_id = 0;
  decoder.get(correlation_id);
  if (response_header_has_tags(api, version)) decoder.skip_tags();
  return decoder;
}

RequestHeader peek_request_header(Bytes frame) {
  return decode<RequestHeader>(std::move(frame), header_format);
}

}  // namespace twinlog::protocol
