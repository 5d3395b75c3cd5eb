#include "tools/kafka_tools/clients/writer.h"

#include "common/config/values.h"
#include "mirror/config/read_site.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/run_on_site.h"
#include "tools/kafka_tools/admin/topic_choice.h"

namespace twinlog::mirror::pipes {
namespace {

constexpr Duration poll_step{100};

std::size_t room_of(const client::SiteSettings& site) {
  const std::string stated = client_value(site, "buffer.memory");
  return stated.empty() ? 32 << 20
                        : static_cast<std::size_t>(admin::parse_number(stated, "buffer.memory", 1));
}

// The wire client goes first, because it fails at once, and with the cause.
std::string existing(const client::SiteSettings& site, std::string topic) {
  if (!admin::ask(site, admin::await_topic, topic, 1, admin::Creation::if_the_site_allows)) {
    throw Error("site {0} has no topic {1} and does not create it; run `twinlog topics --create --topic {1}`",
                site.alias, topic);
  }
  return topic;
}

}  // namespace

rdkafka::Config writer_config(const client::SiteSettings& site) {
  const auto stated = [&](const std::string& key) { return properties::lower_case(client_value(site, key)); };
  if (!stated("transactional.id").empty())
    throw Error("this tool writes no transactions; remove transactional.id");
  if (const std::string java_class = stated("partitioner.class");
      !java_class.empty() && !java_class.ends_with(".defaultpartitioner")) {
    throw Error(
        "Twinlog runs no Java classes, and places records as Java does by default; remove partitioner.class");
  }
  rdkafka::Config config = rdkafka::producer_config(site);
  config["partitioner"] = "murmur2_random";
  config["message.timeout.ms"] = "120000";
  for (const std::string key :
       {"acks", "compression.type", "retries", "max.in.flight.requests.per.connection"}) {
    if (!stated(key).empty()) config[key] = stated(key);
  }
  if (!stated("delivery.timeout.ms").empty()) config["message.timeout.ms"] = stated("delivery.timeout.ms");
  // As in Java, a setting that rules idempotence out switches it off, unless it is asked for.
  const bool allows_idempotence =
      config["acks"] != "0" && config["acks"] != "1" && stated("retries") != "0" &&
      properties::parse_integer(stated("max.in.flight.requests.per.connection")).value_or(1) <= 5;
  const bool is_idempotent =
      properties::parse_boolean(stated("enable.idempotence")).value_or(allows_idempotence);
  if (is_idempotent && !allows_idempotence)
    throw Error("enable.idempotence=true needs acks=all, retries, and at most 5 requests in flight");
  config["enable.idempotence"] = is_idempotent ? "true" : "false";
  return config;
}

Writer::Writer(const client::SiteSettings& site, const rdkafka::Config& config, std::string topic,
               Stored on_stored)
    : destination_{existing(site, std::move(topic)), rdkafka::any_partition},
      on_stored_(std::move(on_stored)),
      room_(room_of(site)),
      producer_(site, config, [this](void* tag, const rdkafka::Delivery& delivery) {
        note(*static_cast<Pending*>(tag), delivery);
      }) {}

void Writer::write(records::Record record) {
  const Instant now = steady_now();
  const std::size_t weight = rdkafka::weight(record);
  while (!pending_.empty() && weight_ + weight > room_) poll(poll_step);
  weight_ += weight;
  pending_.push_back({std::string{record.value.value_or("")}, ++given_, weight, now});
  if (record.value) record.value = pending_.back().value;
  record.timestamp = wall_now();
  producer_.send(destination_, record, &pending_.back());
}

void Writer::note(Pending& record, const rdkafka::Delivery& delivery) {
  record.is_reported = true;
  if (delivery.fate == rdkafka::DeliveryStatus::stored) {
    ++stored_;
    if (on_stored_)
      on_stored_(std::chrono::floor<std::chrono::microseconds>(steady_now() - record.sent),
                 record.value.size());
    return;
  }
  const bool was_in_doubt = failure_ && failure_->in_doubt;
  if (!failure_ || record.number < failure_->number)
    failure_ = Failure{record.number, std::string{delivery.cause}};
  failure_->in_doubt =
      was_in_doubt || (delivery.in_doubt && delivery.fate != rdkafka::DeliveryStatus::too_large &&
                       delivery.fate != rdkafka::DeliveryStatus::refused);
}

void Writer::poll(Duration timeout) {
  producer_.poll(timeout);
  for (; !pending_.empty() && pending_.front().is_reported; pending_.pop_front())
    weight_ -= pending_.front().weight;
  if (producer_.refused()) throw Error("{}", producer_.trouble());
  producer_.complain();
  if (!producer_.broken()) return;
  producer_.withdraw_queued();
  if (failure_ && producer_.idempotence_refused())
    failure_->cause =
        "the site refuses idempotent writes; grant WRITE on the topic, or set enable.idempotence=false";
}

void Writer::flush() {
  while (!pending_.empty()) poll(producer_.unreported() > 0 ? poll_step : Duration{0});
}

}  // namespace twinlog::mirror::pipes
