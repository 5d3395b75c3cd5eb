#include "engine/api/client_quota_manager.h"

#include <gtest/gtest.h>

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;

struct QuotaTest : testing::Test {
  Duration produce(const std::string& user, const std::string& client_id, std::int64_t bytes) {
    return manager.record(user, client_id, QuotaType::produce, bytes, now);
  }

  MetadataImage::Quotas quotas;
  QuotaConfig config;
  ClientQuotaManager manager{quotas, config};
  Instant now{1h};
};

TEST_F(QuotaTest, TheMostSpecificQuotaApplies) {
  const std::vector<QuotaEntity> order{{"u", "c"}, {"u", ""}, {"u", {}}, {"", "c"},
                                       {"", ""},   {"", {}},  {{}, "c"}, {{}, ""}};
  for (double rate = 1; const QuotaEntity& entity : order) quotas[entity][QuotaType::produce] = rate++;
  for (std::int64_t rate = 1; const QuotaEntity& entity : order) {
    EXPECT_EQ(manager.burst("u", "c", QuotaType::produce), 10 * rate++);
    quotas.erase(entity);
  }
  EXPECT_EQ(produce("u", "c", 1 << 30), 0s);
}

TEST_F(QuotaTest, AUsersClientsShareItsQuotaAndEachUserHasTheDefaultToItself) {
  quotas[{"", {}}][QuotaType::produce] = 100;
  EXPECT_EQ(produce("u", "a", 1000), 0s);
  EXPECT_EQ(produce("u", "b", 200), 2s);
  EXPECT_EQ(produce("v", "b", 200), 0s);
  now += 2s;
  EXPECT_EQ(produce("u", "a", 100), 1s);
  now += 1h;
  EXPECT_EQ(produce("u", "a", 1100), 1s);
}

TEST_F(QuotaTest, RequestTimeIsThrottledForOneWindowAtMost) {
  quotas[{{}, "c"}][QuotaType::request] = 1;
  EXPECT_EQ(manager.record("u", "c", QuotaType::request, 105'000, now), 500ms);
  EXPECT_EQ(manager.record("u", "c", QuotaType::request, 900'000, now), 1s);
}

}  // namespace

}  // namespace twinlog::engine
