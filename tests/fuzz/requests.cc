// Request frames of every kind and version, through the codec.

#include "messages.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  protocol::pick_message(input, [&]<class Request>(const Request&, protocol::Version version) {
    std::string frame;
    append_big_endian(frame, Request::api.key);
    append_big_endian(frame, version);
    frame += input.ConsumeRemainingBytesAsString();
    protocol::check_round_trip(Bytes{frame}, [](const Bytes& bytes) {
      return protocol::encode_request(protocol::decode_request<Request>(bytes),
                                      protocol::peek_request_header(bytes));
    });
  });
}
