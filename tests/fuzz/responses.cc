// Response frames of every kind and version, through the codec.

#include "messages.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  protocol::pick_message(input, [&]<class Request>(const Request&, protocol::Version version) {
    protocol::check_round_trip(Bytes{input.ConsumeRemainingBytesAsString()}, [=](const Bytes& bytes) {
      return protocol::encode_response<Request>(protocol::decode_response<Request>(bytes, version),
                                                {.version = version});
    });
  });
}
