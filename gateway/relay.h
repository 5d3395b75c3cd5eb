#pragma once

#include "common/server/session.h"
#include "gateway/context.h"
#include "gateway/upstream.h"

namespace twinlog::gateway {

using protocol::ErrorCode;

// A member of a group, as seen on its connection to the coordinator.
struct Member {
  enum class Protocol : std::uint8_t { classic, consumer, streams };

  Protocol protocol{};
  protocol::Version version = 0;  // Of its heartbeats.
  std::optional<std::string> instance_id;
  std::int32_t generation = -1;  // Of a classic member.
  Instant heard;
  bool is_reading = true;   // It may have partitions, and has not asked for others.
  bool is_revoked = false;  // By the gateway, which its coordinator does not know.
};

struct OpenTransaction {
  mirror::ClientProducer producer;
  Instant heard;
};

// One client's connection, with a connection of its own to a broker of the live site. It lasts for one era.
class Relay final : public server::RequestHandler {
 public:
  // `port_index` is 0 for the bootstrap port, and from 1 for the brokers' ports.
  Relay(Context& shared, server::Session& session, std::int32_t port_index);
  ~Relay() override;
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  [[nodiscard]] const protocol::Api* find_api(std::int16_t key) const override;
  Task<Frame> handle(Bytes request, const protocol::RequestHeader& header) override;

  // For the handlers. Returns once the hold is below that stage, and the gateway has its lease. Throws Error
  // if the connection ends first.
  Task<> wait_while(HoldStage stage);
  [[nodiscard]] bool is_held(HoldStage stage) const { return context.hold.stage() >= stage; }
  // Sends the broker the client's present request as it came.
  Task<Bytes> pass_on(const Bytes& request);
  // The same for one that is translated.
  template <class Request>
  Task<typename Request::Response> call(const Request& request) {
    Bytes response = co_await forward(protocol::encode_request(request, header_), true);
    co_return protocol::decode_response<Request>(std::move(response), header_.version);
  }
  Task<Bytes> forward(Frame request, bool has_response);
  // A request of the gateway's own, under the client's login. No hold applies to it.
  template <class Request>
  Task<typename Request::Response> call_for_client(const Request& request, protocol::Version version) {
    const protocol::RequestHeader header{Request::api.key, version, 0, header_.client_id};
    Bytes response = co_await upstream_.exchange(protocol::encode_request(request, header), true);
    co_return protocol::decode_response<Request>(std::move(response), version);
  }
  [[nodiscard]] const protocol::RequestHeader& header() const { return header_; }
  [[nodiscard]] Era& era() const { return *era_; }
  [[nodiscard]] Site& site() const { return context.site(era_->stored().live); }
  // Whether the live site lacks the topic, since the flow does not copy it.
  bool lacks(const std::string& topic);

  // For the gateway. It counts as a request in flight, and its failure is logged.
  void run_in_background(Task<> task);
  [[nodiscard]] bool has_requests_in_flight() const { return in_flight_ > 0; }
  // Whether it has a broker, and is not closed.
  [[nodiscard]] bool is_connected() const { return era_ != nullptr && !is_closed_; }
  void close();

  Context& context;
  server::Session& session;
  std::string mechanism;  // Of its login, and how many steps of that have passed.
  int login_steps = 0;
  std::map<std::pair<std::string, std::string>, Member> members;  // By group and member id.
  std::map<std::string, OpenTransaction> transactions;            // By transactional id.
  std::set<mirror::ClientProducer> has_aborted;                   // Those of an earlier era.
  std::optional<Instant> must_abort_since;                        // Since AddPartitionsToTxn was refused.
  std::map<TopicPartition, Offset> fetch_offsets;                 // A fetch session leaves them out.

 private:
  Task<> connect();
  [[nodiscard]] std::optional<Address> broker_on(const Site& site) const;
  void require_open() const;
  Task<> run_counted(Task<> task);

  std::int32_t port_index_;
  std::list<Relay*>::iterator entry_;
  std::shared_ptr<Era> era_;
  Upstream upstream_;
  protocol::RequestHeader header_;
  int in_flight_ = 0;
  bool is_closed_ = false;
  io::Scope tasks_;
};

}  // namespace twinlog::gateway
