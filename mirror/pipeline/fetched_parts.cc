#include "mirror/pipeline/fetched_parts.h"

#include <algorithm>
#include <list>
#include <map>

#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

bool is_slice(const PendingBatch& pending, const FetchedPart& part) {
  const Bytes& fetched = part.fetched->records.bytes;
  const char* start = pending.batch.bytes().data();
  return !std::less<const char*>{}(start, fetched.data()) &&
         std::less<const char*>{}(start, fetched.data() + fetched.size());
}

}  // namespace

// Other threads only read a link's rules, which nothing changes.
Task<MemoryBudget::Share> forward_parts(std::vector<FetchedPart>& parts, std::size_t response_bytes,
                                        MemoryBudget& budget) {
  std::list<ForwardRules> screened;
  std::vector<const ForwardRules*> rules;
  std::vector<ForwardCost> costs;
  for (const FetchedPart& part : parts) {
    rules.push_back(&part.link->rules);
    if (part.link->assignment.screen) {
      const BatchScreen screen = co_await part.link->assignment.screen();
      screened.emplace_back(part.link->rules).screen = screen;
      rules.back() = &screened.back();
    }
    costs.push_back(cost_of(*part.fetched, part.from, *rules.back()));
  }
  const std::size_t growth = budget.available() / 4;
  MemoryBudget::Share reserved;
  if (std::ranges::any_of(costs, &ForwardCost::may_grow))
    reserved = co_await budget.reserve_for_encoding(growth);

  EncodingLimit limit{response_bytes + growth};
  std::vector<Task<>> heavy;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    FetchedPart& part = parts[index];
    const auto work = [&part, &limit, own = rules[index], waiting = part.link->window.pending_batches()] {
      part.forwarded = forward(*part.fetched, part.from, *own, waiting, limit);
    };
    if (costs[index].is_heavy) {
      heavy.push_back(io::offload(work, io::Pool::computing));
    } else {
      work();
    }
  }
  if (!heavy.empty()) co_await io::all_of(std::move(heavy));
  co_return reserved;
}

void charge_parts(std::vector<FetchedPart>& parts, std::size_t response_bytes, MemoryBudget& budget,
                  Instant now) {
  struct Portion {
    std::size_t bytes = 0;
    std::size_t sliced = 0;
    MemoryBudget::Share share;
  };
  std::map<const TargetBroker*, Portion> portions;
  for (const FetchedPart& part : parts) {
    Portion& portion = portions[part.link->target];
    portion.bytes += memory_of(part.forwarded.pending_batches);
    for (const PendingBatch& pending : part.forwarded.pending_batches) {
      if (is_slice(pending, part)) portion.sliced += pending.batch.header().size;
    }
  }
  const auto keeps_slices = [&](const Portion& portion) { return portion.sliced > response_bytes / 2; };
  for (auto& [target, portion] : portions) {
    const std::size_t unused =
        keeps_slices(portion) ? response_bytes - std::min(portion.sliced, response_bytes) : 0;
    portion.share = budget.take(target->memory, portion.bytes + unused, now);
  }
  for (FetchedPart& part : parts) {
    const Portion& portion = portions.at(part.link->target);
    part.memory = portion.share;
    if (keeps_slices(portion)) continue;
    for (PendingBatch& pending : part.forwarded.pending_batches) {
      if (is_slice(pending, part))
        pending.batch = records::Batch{Bytes{std::string{pending.batch.bytes().view()}}};
    }
  }
}

}  // namespace twinlog::mirror
