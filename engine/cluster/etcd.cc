// The gateway leaves false and empty fields out of its responses, and writes 64-bit numbers as strings.

#include "engine/cluster/etcd.h"

#include <Poco/JSON/Parser.h>

#include <array>

#include "common/http/client.h"
#include "common/io/loop.h"
#include "common/properties/values.h"
#include "common/security/crypto.h"

namespace twinlog::engine {
namespace {

using Json = Poco::JSON::Object::Ptr;
using security::to_base64;

// A request that is lost in an election gets no response.
constexpr Duration etcd_request_timeout{1500};
constexpr std::size_t bytes_a_millisecond = 2000;
constexpr Duration pause_between_watches{200};
constexpr std::string_view peer_url_start = "unix://peer";
constexpr std::string_view entry_prefix = "entry/";
constexpr std::string_view past_entries = "entry0";
constexpr std::string_view snapshot_key = "snapshot";

// The whole of the metadata comes in one response.
constexpr std::size_t etcd_response_limit = std::size_t{1} << 30;

http::Request post(std::string_view path, std::string body) {
  return {.method = "POST", .url = fmt::format("http://localhost/v3/{}", path), .body = std::move(body)};
}

Json parse_response(const std::string& text) {
  try {
    Json response = Poco::JSON::Parser{}.parse(text).extract<Json>();
    if (!response->has("header"))
      throw Error("etcd responded: {}", response->optValue<std::string>("message", ""));
    return response;
  } catch (const Poco::Exception& fault) {
    throw Error("etcd's response cannot be read: {}", fault.displayText());
  }
}

Task<Json> call(const io::SocketFolder& directory, std::string path, std::string body) {
  std::shared_ptr<io::Stream> stream;
  try {
    stream = co_await directory.connect(client_socket);
  } catch (const io::ConnectionError& fault) {
    throw Error("etcd is not running ({})", fault.what());
  }
  const http::Limits limits{.response = etcd_request_timeout + Duration{body.size() / bytes_a_millisecond},
                            .body_size = etcd_response_limit};
  const http::Request request = post(path, std::move(body));
  http::Response response;
  try {
    response = co_await http::exchange(stream, request, limits);
  } catch (const io::ConnectionError&) {
    throw Error("etcd does not respond, as when it has no majority");
  }
  co_return parse_response(response.body);
}

std::vector<Json> objects_at(const Json& object, const std::string& name) {
  std::vector<Json> objects;
  const Poco::JSON::Array::Ptr array = object->getArray(name);
  for (unsigned index = 0; array && index < array->size(); ++index)
    objects.push_back(array->getObject(index));
  return objects;
}

std::vector<Voter> voters_in(const Json& response) {
  std::vector<Voter> voters;
  for (const Json& member : objects_at(response, "members")) {
    const auto url = member->getArray("peerURLs")->getElement<std::string>(0);
    const std::string number = url.substr(peer_url_start.size(), url.rfind(':') - peer_url_start.size());
    voters.push_back({BrokerId{static_cast<std::int32_t>(properties::parse_integer(number).value_or(-1))},
                      !member->optValue("isLearner", false), member->getValue<std::string>("ID")});
  }
  std::ranges::sort(voters, {}, &Voter::node);
  return voters;
}

std::string key_of(MetadataOffset offset) { return fmt::format("{}{:020}", entry_prefix, offset.value); }

std::string presence(std::string_view key, bool present) {
  return fmt::format(R"({{"key":"{}","target":"VERSION","result":"{}","version":"0"}})", to_base64(key),
                     present ? "GREATER" : "EQUAL");
}

std::string on_range(std::string_view operation, std::string_view from, std::string_view to) {
  return fmt::format(R"({{"{}":{{"key":"{}","range_end":"{}"}}}})", operation, to_base64(from),
                     to_base64(to));
}

std::string put(std::string_view key, std::string_view value) {
  return fmt::format(R"({{"request_put":{{"key":"{}","value":"{}"}}}})", to_base64(key), to_base64(value));
}

std::vector<std::string> values_in(const Json& response) {
  std::vector<std::string> values;
  for (const Json& pair : objects_at(response->getObject("response_range"), "kvs"))
    values.push_back(security::from_base64(pair->getValue<std::string>("value")));
  return values;
}

class EtcdStore final : public KvMetadataStore {
 public:
  explicit EtcdStore(const io::SocketFolder& directory) : directory_(&directory) {
    io::spawn(keep_watching());
  }

  Task<Contents> fetch(MetadataOffset known) override {
    const Json response = co_await transact(presence(key_of(known), true),
                                            on_range("request_range", key_of(known + 1), past_entries),
                                            on_range("request_range", entry_prefix, past_entries) + ',' +
                                                on_range("request_range", snapshot_key, ""));
    const std::vector<Json> responses = objects_at(response, "responses");
    Contents contents{.entries = values_in(responses.at(0))};
    if (responses.size() > 1) {
      for (std::string& snapshot : values_in(responses[1])) contents.snapshot = std::move(snapshot);
    }
    co_return contents;
  }

  Task<bool> add(MetadataOffset known, std::string entry) override {
    const Json response =
        co_await transact(presence(key_of(known), true) + ',' + presence(key_of(known + 1), false),
                          put(key_of(known + 1), entry), "");
    co_return response->optValue("succeeded", false);
  }

  Task<> begin(MetadataOffset offset, std::string snapshot, std::string entry) override {
    co_await transact(presence(snapshot_key, false),
                      put(snapshot_key, snapshot) + ',' + put(key_of(offset), entry), "");
  }

  Task<> cut(MetadataOffset offset, std::string snapshot) override {
    co_await transact(
        presence(key_of(offset), true),
        put(snapshot_key, snapshot) + ',' + on_range("request_delete_range", entry_prefix, key_of(offset)),
        "");
  }

  Task<bool> leads() override {
    const Json status = co_await call(*directory_, "maintenance/status", "{}");
    is_leader_ = status->optValue<std::string>("leader", "") ==
                 status->getObject("header")->getValue<std::string>("member_id");
    co_return is_leader_;
  }

 private:
  Task<Json> transact(const std::string& conditions, const std::string& then, const std::string& otherwise) {
    return call(
        *directory_, "kv/txn",
        fmt::format(R"({{"compare":[{}],"success":[{}],"failure":[{}]}})", conditions, then, otherwise));
  }

  Task<> keep_watching() {
    const http::Request request = post("watch", on_range("create_request", entry_prefix, past_entries));
    const std::function<void(std::string_view)> take = [&](std::string_view /*event*/) { notify_readers(); };
    while (true) {
      try {
        const std::unique_ptr<io::Stream> stream = co_await directory_->connect(client_socket);
        co_await http::follow(*stream, request, take);
      } catch (const Error&) {
        // The member is starting, and readers poll meanwhile.
      }
      co_await io::sleep_for(pause_between_watches);
    }
  }

  const io::SocketFolder* directory_;
};

}  // namespace

std::string peer_socket(BrokerId node) { return fmt::format("peer{}:0", node.value); }

std::unique_ptr<MetadataStore> Etcd::open_store() const { return std::make_unique<EtcdStore>(*directory_); }

Task<std::vector<Voter>> Etcd::voters() const {
  const Json response = co_await call(*directory_, "cluster/member/list", "{}");
  co_return voters_in(response);
}

Task<std::vector<Voter>> Etcd::add_learner(BrokerId node) const {
  const Json response =
      co_await call(*directory_, "cluster/member/add",
                    fmt::format(R"({{"peerURLs":["unix://{}"],"isLearner":true}})", peer_socket(node)));
  co_return voters_in(response);
}

Task<> Etcd::promote(const Voter& voter) const {
  co_await call(*directory_, "cluster/member/promote", fmt::format(R"({{"ID":"{}"}})", voter.member_id));
}

Task<> Etcd::remove(const Voter& voter) const {
  co_await call(*directory_, "cluster/member/remove", fmt::format(R"({{"ID":"{}"}})", voter.member_id));
}

}  // namespace twinlog::engine
