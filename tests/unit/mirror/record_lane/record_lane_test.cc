// The lane against librdkafka's mock cluster, which can be told to fail. tests/system has real brokers.

#include "mirror/record_lane/record_lane.h"

#include <gmock/gmock.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "common/io/loop.h"
#include "common/rdkafka/partition_consumer.h"
#include "common/rdkafka/producer.h"

namespace twinlog::mirror {
namespace {

using testing::HasSubstr;

constexpr std::int16_t produce_api = 0;
constexpr std::int16_t init_producer_id_api = 22;

struct MockSite {
  explicit MockSite(std::string alias) {
    rd_kafka_conf_t* conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, nullptr);
    host.reset(rd_kafka_new(RD_KAFKA_PRODUCER, conf, nullptr, 0));
    cluster = rd_kafka_mock_cluster_new(host.get(), 1);
    rd_kafka_mock_topic_create(cluster, "t", 1, 1);
    settings = {.alias = std::move(alias),
                .bootstrap = {*parse_address(rd_kafka_mock_cluster_bootstraps(cluster))}};
  }
  ~MockSite() { rd_kafka_mock_cluster_destroy(cluster); }

  void fail(std::int16_t api, const std::vector<rd_kafka_resp_err_t>& errors) const {
    rd_kafka_mock_push_request_errors_array(cluster, api, errors.size(), errors.data());
  }

  rdkafka::Owned<rd_kafka_t> host;
  rd_kafka_mock_cluster_t* cluster;
  client::SiteSettings settings;
};

class RecordLaneTest : public testing::Test, public LaneListener {
 protected:
  void TearDown() override {
    loop.abandon();
    lane.reset();
  }

  void copied(LinkId /*link*/, mirror::Run run) override { copied_count += run.count; }
  void passed(LinkId /*link*/, SourceOffset /*next*/) override {}
  void stopped(LinkId /*link*/, LinkStop stop) override { stops.push_back(std::move(stop)); }

  void write(const std::vector<records::Record>& records) const {
    rdkafka::Producer producer{
        source.settings, rdkafka::producer_config(source.settings), [](auto...) {}, {}};
    for (const records::Record& record : records) producer.send(partition, record, nullptr);
    while (producer.unreported() > 0) producer.poll(Duration{100});
  }

  // Runs the link until it stops. It is told to stop once `count` records are copied.
  LinkStop copy(std::int64_t from, std::int64_t count) {
    loop.spawn(drive(from, count));
    loop.run();
    return stops.at(0);
  }

  Task<> drive(std::int64_t from, std::int64_t count) {
    flow.emplace(FlowSettings{.target_alias = "B", .source = source.settings, .target = target.settings});
    flow->tenure.until = Instant::max();
    lane = make_record_lane(context.emplace(*flow, std::size_t{64} << 20), *this);
    lane->start({.id = LinkId{7}, .source = partition, .target = partition, .from = SourceOffset{from}});
    while (stops.empty()) {
      if (copied_count == count) lane->stop(LinkId{7});
      co_await io::sleep_for(Duration{5});
    }
    loop.stop();
  }

  void expect_on_target(const std::vector<records::Record>& expected) const {
    rdkafka::PartitionConsumer consumer{target.settings, rdkafka::consumer_config(target.settings), {}};
    consumer.start(partition, Offset{0});
    for (const records::Record& wanted : expected) {
      rdkafka::Message message;
      while (!message) message = consumer.take();
      ASSERT_EQ(message.kind(), rdkafka::Message::Kind::record);
      const records::Record got = message.record();
      EXPECT_EQ(std::tie(got.key, got.value, got.headers, got.timestamp),
                std::tie(wanted.key, wanted.value, wanted.headers, wanted.timestamp));
    }
  }

  const TopicPartition partition{"t", 0};
  const Timestamp noon{Duration{1'700'000'000'000}};
  const std::vector<records::Record> three{{.timestamp = noon, .value = "a"},
                                           {.timestamp = noon, .value = "b"},
                                           {.timestamp = noon, .value = "c"}};
  MockSite source{"A"};
  MockSite target{"B"};
  io::Loop loop;
  std::optional<FlowContext> flow;
  std::optional<LaneContext> context;
  std::unique_ptr<Lane> lane;
  std::int64_t copied_count = 0;
  std::vector<LinkStop> stops;
};

TEST_F(RecordLaneTest, KeepsNullApartFromEmpty) {
  const std::vector<records::Record> records{
      {.timestamp = noon},
      {.timestamp = no_timestamp, .key = "", .value = ""},
      {.timestamp = noon, .key = "k", .headers = {{"h", "1"}, {"h", std::nullopt}, {"", ""}}}};
  write(records);
  const LinkStop stop = copy(0, 3);
  EXPECT_EQ(stop.cause, StopCause::requested);
  EXPECT_TRUE(stop.settled);
  expect_on_target(records);
}

TEST_F(RecordLaneTest, StopsAtTheRefusedRecord) {
  write(three);
  const auto accept = RD_KAFKA_RESP_ERR_NO_ERROR;
  const auto refuse = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
  target.fail(produce_api, {accept, refuse, refuse});
  const LinkStop stop = copy(0, 3);
  EXPECT_EQ(stop.cause, StopCause::refused);
  EXPECT_EQ(stop.offset, SourceOffset{1});
  EXPECT_THAT(stop.reason, HasSubstr("max.message.bytes"));
  EXPECT_EQ(copied_count, 1);
}

TEST_F(RecordLaneTest, CopiesToASiteThatRefusesIdempotence) {
  write(three);
  target.fail(init_producer_id_api, {RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED});
  EXPECT_EQ(copy(0, 3).cause, StopCause::requested);
  expect_on_target(three);
}

TEST_F(RecordLaneTest, AnOffsetOutOfRangeIsLeftToRecovery) {
  write(three);
  const LinkStop stop = copy(50, 1);
  EXPECT_EQ(stop.cause, StopCause::transient);
  EXPECT_THAT(stop.reason, HasSubstr("out of range"));
}

TEST_F(RecordLaneTest, GivesUpOnATargetThatIsDownAndSaysWhy) {
  write(three);
  rd_kafka_mock_broker_set_down(target.cluster, 1);
  target.settings.request_timeout = Duration{1'000};
  const LinkStop stop = copy(0, 3);
  EXPECT_EQ(stop.cause, StopCause::transient);
  EXPECT_TRUE(stop.settled);
  EXPECT_THAT(stop.reason, HasSubstr(to_string(target.settings.bootstrap[0])));
}

}  // namespace
}  // namespace twinlog::mirror
