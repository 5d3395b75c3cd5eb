#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "common/base/clock.h"

namespace twinlog::mirror {

// Where each record of a sandbox's load was written, stored and read. Does no I/O.
class Accounts {
 public:
  using RecordId = std::size_t;
  enum class Site : std::uint8_t { primary, standby };

  struct Loss {
    std::int64_t records = 0;
    Duration span{0};  // From the oldest of them to the end of the writes.
  };

  struct Balance {
    std::int64_t acknowledged = 0;
    std::int64_t kept = 0;  // On the site that is in use.
    std::int64_t rescued = 0;
    std::int64_t uncopied = 0;  // Only on a site that has not been failed back to.
    std::int64_t vanished = 0;
    std::int64_t repeated = 0;
    std::int64_t unread = 0;  // Summed over the groups, apart from what a failover lost.
    std::int64_t read_again = 0;
  };

  explicit Accounts(const std::vector<std::string>& groups);

  RecordId add();
  [[nodiscard]] RecordId end() const { return entries_.size(); }
  void acknowledged(RecordId id, Instant now);
  // Ids that were never given out are passed over.
  void stored(RecordId id, Site site);
  void rescued(RecordId id);
  void read(RecordId id, const std::string& group);

  [[nodiscard]] std::int64_t without_second_copy() const { return exposed_; }
  // Counts as lost what was acknowledged before `end`, and is not on the standby.
  Loss fail_over(RecordId end, Instant writes_ended);
  [[nodiscard]] Balance balance(Site in_use) const;

 private:
  struct Entry {
    Instant acknowledged;
    std::array<std::uint8_t, 2> copies{};
    bool is_rescued = false;
    bool is_lost = false;

    [[nodiscard]] bool is_acknowledged() const { return acknowledged != Instant{}; }
    [[nodiscard]] bool is_exposed() const {
      return is_acknowledged() && (copies[0] == 0 || (copies[1] == 0 && !is_rescued));
    }
  };

  void change(RecordId id, const auto& edit);

  std::vector<Entry> entries_;
  std::map<std::string, std::vector<bool>> read_;
  std::int64_t read_again_ = 0;
  std::int64_t exposed_ = 0;
};

}  // namespace twinlog::mirror
