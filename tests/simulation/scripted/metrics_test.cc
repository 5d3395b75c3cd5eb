// What a worker's metrics and readiness say while a site does not respond.

#include "console/health.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

class Metrics : public Script {
 protected:
  // Whether it is known, its records and its seconds.
  Samples lag() {
    Samples parts;
    for (const char* part : {"known", "records", "seconds"}) {
      for (const double value : metric(fmt::format("twinlog_link_lag_{}", part), R"(topic="orders")"))
        parts.push_back(value);
    }
    return parts;
  }

  void wait_for_no_lag() {
    wait_until("a lag of 0", [&] { return lag() == Samples{1, 0, 0}; });
  }

  void expect_unknown_lag() {
    wait_until("an unknown lag", [&] { return lag().at(0) == 0; }, seconds{15});
    wait(seconds{60});
    EXPECT_THAT(lag(), ElementsAre(0, testing::IsNan(), testing::IsNan()));
  }

  void wait_for_verdict(const std::string& word) {
    const std::string label = fmt::format(R"(verdict="{}")", word);
    wait_until(label, [&] { return metric("twinlog_flow_verdict", label) == Samples{1}; });
    EXPECT_THAT(metric("twinlog_flow_verdict"), testing::UnorderedElementsAre(1, 0, 0));
  }

  std::string readiness_faults() {
    return console::readiness_faults(worker().statuses().read(), steady_now());
  }

  void expect_growing_lag_behind_frozen_target() {
    start_copying();
    wait_for_no_lag();
    broker("B").host.is_frozen = true;
    const Timestamp written = wall_now() - seconds{100};
    append(orders, 500, seconds{100});
    wait_until("the waiting records", [&] { return lag().at(1) == 500; }, seconds{10});
    for (int second = 0; second < 90; ++second) {  // Past every timeout.
      wait(seconds{1});
      const double age = std::chrono::duration<double>{wall_now() - written}.count();
      ASSERT_THAT(lag(), ElementsAre(1, 500, testing::DoubleNear(age, 0.01))) << "after " << second << " s";
    }
    EXPECT_THAT(metric("twinlog_flow_target_silence_seconds"), ElementsAre(testing::Gt(90)));
    EXPECT_EQ(readiness_faults(), "A->B gets no response from B\n");

    broker("B").host.is_frozen = false;
    wait_for_no_lag();
    wait_for_copies();
    wait_until("readiness", [&] { return readiness_faults().empty(); });
  }
};

TEST_F(Metrics, AFrozenTargetShowsTheWaitingRecordsAndTheirGrowingAge) {
  expect_growing_lag_behind_frozen_target();
}

TEST_F(Metrics, AFrozenTargetShowsTheSameInTheRecordLane) {
  scenario.re_encodes = true;
  expect_growing_lag_behind_frozen_target();
}

TEST_F(Metrics, LagIsUnknownWhileTheSourceIsFrozenOrGone) {
  start_sites();
  start_worker();
  wait_for_no_lag();
  broker("A").host.is_frozen = true;
  expect_unknown_lag();
  broker("A").host.is_frozen = false;
  wait_for_no_lag();

  broker("A").kill();
  expect_unknown_lag();
  broker("A").start();
  wait_for_no_lag();
}

TEST_F(Metrics, TheVerdictIsThatOfStatusAndUnknownWithoutTheTarget) {
  start_copying();
  wait_for_verdict("ready");
  EXPECT_THAT(metric("twinlog_link_foreign_records_total"), ElementsAre(0));

  append(copy_of(orders), 3);
  wait_until("foreign records", [&] { return metric("twinlog_link_foreign_records_total") == Samples{3}; });
  wait_for_verdict("at_risk");
  const mirror::FlowStatus at_risk = status();
  EXPECT_EQ(at_risk.verdict(), mirror::FlowVerdict::at_risk);
  EXPECT_THAT(at_risk.risks, ElementsAre(testing::Field(&mirror::Risk::kind, "foreign writes")));
  EXPECT_THAT(metric("twinlog_flow_risks", R"(kind="foreign_writes")"), ElementsAre(1));

  broker("B").kill();
  wait_for_verdict("unknown");
  EXPECT_THAT(metric("twinlog_flow_risks"), IsEmpty());
  broker("B").start();
  wait_for_verdict("at_risk");
}

}  // namespace
}  // namespace twinlog::simulation
