#pragma once

#include "mirror/ops/failover/rescue.h"

namespace twinlog::mirror {

// Each has the header of the failover at that time.
std::vector<client::Message> tombstones_of(std::vector<std::string> keys, Timestamp time);

// Writes what the target has of a compacted partition to the end of the flow's source, from where the resumed
// flow copies it. The producer id is stored first, so that a failback that is run again does not rescue these
// records as the source's own. The arguments must outlive this.
class TableRepeats {
 public:
  TableRepeats(Switch& steps, FlowPair flows, std::vector<RescueRanges>& found)
      : steps_(&steps), flows_(flows), found_(&found) {}

  // The offsets are those of one side of the reverse link.
  Task<> repeat(const LinkSnapshot& link, Side side, std::set<Offset> offsets);
  Task<> repeat_tombstones(const LinkSnapshot& link, std::vector<std::string> keys);
  // The same for the source's own deletions, which the target lacks. They can be rescued like any other.
  Task<> restore_tombstones(const LinkSnapshot& link, std::vector<std::string> keys);
  // Whether an earlier try may have written any.
  [[nodiscard]] bool has_written(const LinkSnapshot& link) const;

 private:
  [[nodiscard]] RescueName rescue_of(const LinkSnapshot& link) const;
  Task<records::ProducerStamp> take_producer(const LinkSnapshot& link);
  Task<> write_tombstones(const LinkSnapshot& link, std::vector<std::string> keys,
                          records::ProducerStamp producer);
  // Returns the stamp for the next batch.
  Task<records::ProducerStamp> write(const LinkSnapshot& link, records::Batch batch);

  Switch* steps_;
  FlowPair flows_;
  std::vector<RescueRanges>* found_;
};

}  // namespace twinlog::mirror
