#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "common/rdkafka/config.h"

struct rd_kafka_s;
struct rd_kafka_conf_s;
struct rd_kafka_queue_s;
struct rd_kafka_topic_s;

namespace twinlog::rdkafka {

struct Release {
  void operator()(rd_kafka_s* client) const;
  void operator()(rd_kafka_conf_s* conf) const;
  void operator()(rd_kafka_queue_s* queue) const;
  void operator()(rd_kafka_topic_s* topic) const;
};
template <class T>
using Owned = std::unique_ptr<T, Release>;

struct Listing {
  std::set<Address> brokers;
  std::map<std::string, std::int32_t> topics;  // With their numbers of partitions.
};

class Login;

// One librdkafka instance with its site's credentials: what consumers and producers share.
// It logs a refused certificate or login once. Destroying it waits for its threads. Not thread-safe.
class Handle {
 public:
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  // Why the site cannot be reached, as one line with site, address and cause. Empty when it can.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }
  // Whether that is a refused certificate or login, which the log has already reported.
  [[nodiscard]] bool refused() const { return refusal_logged_; }
  // Whether renewed certificates have been loaded, which only a new client can use.
  [[nodiscard]] bool outdated() const;
  // Asks the site. Empty if it does not respond in time.
  std::optional<Listing> list(Duration timeout);
  // Logs trouble() once, if there is any that the log lacks.
  void complain() const;
  // list() with a short wait, logging an outage and its end.
  std::optional<Listing> list_or_complain();
  // librdkafka's JSON, if a poll has brought any since the last call. Needs statistics.interval.ms.
  std::string take_statistics() { return std::exchange(statistics_, {}); }

 protected:
  enum class Role : bool { consumer, producer };

  explicit Handle(const client::SiteSettings& site);
  ~Handle();

  // Starts the threads. `prepare` adds callbacks. Throws Error if the settings are refused.
  void open(Role role, Config config, const std::function<void(rd_kafka_conf_s*)>& prepare = {});
  [[nodiscard]] rd_kafka_s* get() const { return client_.get(); }
  // Valid until this is destroyed.
  rd_kafka_topic_s* topic(const std::string& name);
  // Notes that the site has responded.
  void reached();
  [[nodiscard]] const std::string& alias() const { return site_.alias; }

 private:
  void note_error(int code, std::string reason);

  client::SiteSettings site_;
  std::string trouble_;
  std::string statistics_;
  bool refusal_logged_ = false;
  std::unique_ptr<Login> login_;
  Owned<rd_kafka_s> client_;
  std::map<std::string, Owned<rd_kafka_topic_s>> topics_;
};

}  // namespace twinlog::rdkafka
