// The gateway leaves false and empty fields out of its responses, and writes 64-bit numbers as strings.

#include "engine/cluster/etcd.h"

#include <array>

#include <algorithm>
#include "common/base/json.h"
#include "common/config/values.h"
#include "common/http/client.h"
#include "common/io/loop.h"
#include "common/io/scope.h"
#include "common/security/crypto.h"

namespace twinlog::engine {
namespace {

using Object = Json::Object;
using security::to_base64;

// A request that is lost in an election gets no response.
constexpr Duration etcd_request_timeout{1500};
constexpr std::size_t bytes_a_millisecond = 2000;
constexpr Duration pause_between_watches{200};
constexpr std::size_t largest_etcd_value = 30 << 20;  // A member takes requests of 32 MiB.
constexpr std::string_view peer_url_start = "unix://peer";
constexpr std::string_view entry_prefix = "entry/";
constexpr std::string_view past_entries = "entry0";
constexpr std::string_view snapshot_key = "snapshot";

const Object no_members;

// The whole of the metadata comes in one response.
constexpr std::size_t etcd_response_limit = std::size_t{1} << 30;

http::Request post(std::string_view path, const Json& body) {
  return {.method = "POST", .url = fmt::format("http://localhost/v3/{}", path), .body = body.dump()};
}

std::string text_at(const Json& object, std::string_view name) {
  return object[name].value_or(std::string{});
}

Json parse_response(const std::string& text) {
  Json response;
  try {
    response = Json::parse(text);
  } catch (const Error& fault) {
    throw Error("etcd's response cannot be read: {}", fault.what());
  }
  const std::string message = text_at(response, "message");
  if (message.empty() && response["error"].is_null()) return response;
  if (message.ends_with("database space exceeded"))
    throw Error("etcd has filled its space quota, and the controllers are compacting it");
  throw Error("etcd responded: {}", message);
}

Task<Json> call(const io::SocketDirectory& directory, std::string path, Object body,
                Duration timeout = etcd_request_timeout) {
  std::shared_ptr<io::Stream> stream;
  try {
    stream = co_await directory.connect(client_socket);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::connection)) throw;
    throw Error("etcd is not running ({})", fault.what());
  }
  const http::Request request = post(path, std::move(body));
  const http::Limits limits{.response = timeout + Duration{request.body.size() / bytes_a_millisecond},
                            .body_size = etcd_response_limit};

  http::Response response;
  try {
    response = co_await http::exchange(stream, request, limits);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::connection)) throw;
    throw Error("etcd does not respond, as when it has no majority");
  }
  co_return parse_response(response.body);
}

std::vector<Voter> voters_in(const Json& response) {
  std::vector<Voter> voters;
  for (const Json& member : response["members"].items()) {
    const auto url = member["peerURLs"].items().at(0).value_or(std::string{});
    const std::string number = url.substr(peer_url_start.size(), url.rfind(':') - peer_url_start.size());
    voters.push_back({BrokerId{static_cast<std::int32_t>(properties::parse_integer(number).value_or(-1))},
                      !member["isLearner"].value_or(false), text_at(member, "ID")});
  }
  std::ranges::sort(voters, {}, &Voter::node);
  return voters;
}

std::string key_of(MetadataOffset offset) { return fmt::format("{}{:020}", entry_prefix, offset.value); }

Object presence(std::string_view key, bool present) {
  return {{"key", to_base64(key)},
          {"target", "VERSION"},
          {"result", present ? "GREATER" : "EQUAL"},
          {"version", "0"}};
}

Object on_range(const char* operation, std::string_view from, std::string_view to) {
  return {{operation, Object{{"key", to_base64(from)}, {"range_end", to_base64(to)}}}};
}

Object put(std::string_view key, std::string_view value) {
  if (value.size() > largest_etcd_value)
    throw Error(
        ErrorKind::disk,
        "the metadata takes {} bytes once compressed, and etcd holds at most {}: delete ACLs or topics",
        value.size(), largest_etcd_value);
  return {{"request_put", Object{{"key", to_base64(key)}, {"value", to_base64(value)}}}};
}

std::vector<std::string> values_in(const Json& response) {
  std::vector<std::string> values;
  for (const Json& pair : response["response_range"]["kvs"].items())
    values.push_back(security::from_base64(text_at(pair, "value")));
  return values;
}

class EtcdStore final : public KvMetadataStore {
 public:
  explicit EtcdStore(const io::SocketDirectory& directory) : directory_(&directory) {}

  Task<Contents> fetch(MetadataOffset known) override {
    if (tasks_.empty()) tasks_.spawn(keep_watching());
    Task<Json> reading = transact({presence(key_of(known), true)},
                                  {on_range("request_range", key_of(known + 1), past_entries)});
    const Json tail = co_await std::move(reading);
    if (tail["succeeded"].value_or(false))
      co_return Contents{.entries = values_in(tail["responses"].items().at(0))};

    // That response has shown a majority, so this one may take its time.
    reading = transact(
        {},
        {on_range("request_range", entry_prefix, past_entries), on_range("request_range", snapshot_key, "")},
        etcd_snapshot_timeout);
    const Json whole = co_await std::move(reading);
    Contents contents{.entries = values_in(whole["responses"].items().at(0))};
    for (std::string& snapshot : values_in(whole["responses"].items().at(1)))
      contents.snapshot = std::move(snapshot);
    co_return contents;
  }

  Task<bool> add(MetadataOffset known, std::string entry) override {
    Task<Json> adding = transact({presence(key_of(known), true), presence(key_of(known + 1), false)},
                                 {put(key_of(known + 1), entry)});
    const Json response = co_await std::move(adding);
    co_return response["succeeded"].value_or(false);
  }

  Task<> begin(MetadataOffset offset, std::string snapshot, std::string entry) override {
    Task<Json> writing =
        transact({presence(snapshot_key, false)}, {put(snapshot_key, snapshot), put(key_of(offset), entry)});
    co_await std::move(writing);
  }

  Task<> cut(MetadataOffset offset, std::string snapshot) override {
    Task<Json> writing = transact(
        {presence(key_of(offset), true)},
        {put(snapshot_key, snapshot), on_range("request_delete_range", entry_prefix, key_of(offset))});
    co_await std::move(writing);
  }

  Task<bool> leads() override {
    const Json status = co_await call(*directory_, "maintenance/status", no_members);
    is_leader_ =
        !status["leader"].is_null() && text_at(status, "leader") == text_at(status["header"], "member_id");
    co_return is_leader_;
  }

 private:
  using Objects = std::initializer_list<Object>;

  Task<Json> transact(Objects conditions, Objects then, Duration timeout = etcd_request_timeout) {
    return call(*directory_, "kv/txn",
                {{"compare", Json::array_of(conditions)}, {"success", Json::array_of(then)}}, timeout);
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

  const io::SocketDirectory* directory_;
  io::Scope tasks_;
};

}  // namespace

std::string peer_socket(BrokerId node) { return fmt::format("peer{}:0", node.value); }

std::unique_ptr<MetadataStore> Etcd::open_store() const { return std::make_unique<EtcdStore>(*directory_); }

Task<bool> Etcd::is_out_of_space() const {
  const Json status = co_await call(*directory_, "maintenance/status", no_members);
  co_return std::ranges::any_of(status["errors"].items(), [](const Json& error) {
    return error.value_or(std::string{}).find("NOSPACE") != std::string::npos;
  });
}

Task<> Etcd::free_space() const {
  const Json status = co_await call(*directory_, "maintenance/status", no_members);
  const Object compaction{{"revision", text_at(status["header"], "revision")}, {"physical", true}};
  try {
    co_await call(*directory_, "kv/compaction", compaction, etcd_snapshot_timeout);
  } catch (const Error&) {
    // Another controller was first.
  }
  co_await call(*directory_, "maintenance/defragment", no_members, etcd_snapshot_timeout);
  const Json raised = co_await call(*directory_, "maintenance/alarm", no_members);
  for (const Json& alarm : raised["alarms"].items()) {
    if (text_at(alarm, "alarm") != "NOSPACE") continue;
    const Object disarm{
        {"action", "DEACTIVATE"}, {"memberID", text_at(alarm, "memberID")}, {"alarm", "NOSPACE"}};
    co_await call(*directory_, "maintenance/alarm", disarm);
  }
}

Task<std::vector<Voter>> Etcd::voters() const {
  const Json response = co_await call(*directory_, "cluster/member/list", no_members);
  co_return voters_in(response);
}

Task<std::vector<Voter>> Etcd::add_learner(BrokerId node) const {
  const Object body{{"peerURLs", Json::Array(1, "unix://" + peer_socket(node))}, {"isLearner", true}};
  const Json response = co_await call(*directory_, "cluster/member/add", body);
  co_return voters_in(response);
}

Task<> Etcd::promote(const Voter& voter) const {
  const Object body{{"ID", voter.member_id}};
  co_await call(*directory_, "cluster/member/promote", body);
}

Task<> Etcd::remove(const Voter& voter) const {
  const Object body{{"ID", voter.member_id}};
  co_await call(*directory_, "cluster/member/remove", body);
}

}  // namespace twinlog::engine
