#pragma once

// The headers around requests and responses. Frames that are read have lost their size prefix;
// frames that are written carry it.

#include "common/protocol/api.h"
#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::protocol {

struct RequestHeader {
  std::int16_t api_key = 0;
  Version version = 0;
  std::int32_t correlation_id = 0;
  std::optional<std::string> client_id;

  static void fields(auto& m, auto& field) {
    each(field, m.api_key, m.version, m.correlation_id, m.client_id);
  }
};

// Each of these four deals with the header and leaves the codec ready for the body.
Encoder start_request(const Api& api, const RequestHeader& header);
Encoder start_response(const Api& api, const RequestHeader& request);
Decoder open_request(const Api& api, Bytes frame);
Decoder open_response(const Api& api, Version version, Bytes frame);

RequestHeader peek_request_header(Bytes frame);

template <class Request>
Frame encode_request(const Request& request, const RequestHeader& header) {
  Encoder encoder = start_request(Request::api, header);
  encoder.put(request);
  return std::move(encoder).into_frame();
}

template <class Request>
Request decode_request(Bytes frame) {
  Request request;
  open_request(Request::api, std::move(frame)).get(request);
  return request;
}

template <class Request>
Frame encode_response(const typename Request::Response& response, const RequestHeader& request) {
  Encoder encoder = start_response(Request::api, request);
  encoder.put(response);
  return std::move(encoder).into_frame();
}

template <class Request>
typename Request::Response decode_response(Bytes frame, Version version) {
  typename Request::Response response;
  open_response(Request::api, version, std::move(frame)).get(response);
  return response;
}

}  // namespace twinlog::protocol
