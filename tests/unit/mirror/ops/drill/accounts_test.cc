#include "mirror/ops/drill/accounts.h"

#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using Site = Accounts::Site;

Instant at(int seconds) { return Instant{} + std::chrono::seconds{seconds}; }

// Three records on the home site, of which the first has been copied and read.
Accounts written() {
  Accounts accounts{{"g"}};
  for (int second = 1; second <= 3; ++second) {
    const Accounts::RecordId id = accounts.add();
    accounts.acknowledged(id, at(second));
    accounts.stored(id, Site::primary);
  }
  accounts.stored(0, Site::standby);
  accounts.read(0, "g");
  return accounts;
}

TEST(Accounts, WhatAFailoverLosesMustBeRescuedByTheFailback) {
  Accounts accounts = written();
  EXPECT_EQ(accounts.without_second_copy(), 2);
  const Accounts::Loss loss = accounts.fail_over(accounts.end(), at(5));
  EXPECT_EQ(loss.records, 2);
  EXPECT_EQ(loss.span, Duration{3000});
  EXPECT_EQ(accounts.balance(Site::standby).uncopied, 2);
  accounts.rescued(1);
  EXPECT_EQ(accounts.balance(Site::primary).vanished, 1);
}

TEST(Accounts, NoticesRepeatsSkipsAndRereads) {
  Accounts accounts = written();
  accounts.stored(0, Site::standby);
  accounts.read(0, "g");
  accounts.read(2, "g");
  const Accounts::Balance balance = accounts.balance(Site::primary);
  EXPECT_EQ(balance.repeated, 1);
  EXPECT_EQ(balance.read_again, 1);
  EXPECT_EQ(balance.unread, 1);
}

}  // namespace
}  // namespace twinlog::mirror
