#include "engine/replica/cold_reads.h"

#include "common/io/loop.h"

namespace twinlog::engine {

Task<> prefetch(const std::vector<ColdRead>& reads, std::int64_t max_bytes) {
  constexpr std::size_t most_open_files = 4;
  std::vector<std::pair<const ColdRead*, Prefetch>> jobs;
  std::int64_t left = std::max<std::int64_t>(max_bytes, 1);
  const std::function<void()> work = [&] {
    for (auto& [read, job] : jobs) {
      if (left > 0) left -= job.run(std::clamp<std::int64_t>(read->max_bytes, 0, left));
    }
  };
  for (auto next = reads.begin(); next != reads.end() && left > 0; jobs.clear()) {
    for (; next != reads.end() && jobs.size() < most_open_files; ++next) {
      next->replica->prefetch_step([&](Log& log) {
        if (auto job = log.begin_prefetch(next->from)) jobs.emplace_back(&*next, std::move(*job));
      });
    }
    co_await io::offload(work, io::Pool::reading);
    for (auto& job : jobs)
      job.first->replica->prefetch_step([&](Log& log) { log.finish_prefetch(job.second); });
  }
}

Task<> prefetch_search(Replica& replica, std::optional<Timestamp> time) {
  std::optional<Prefetch> job;
  replica.prefetch_step([&](Log& log) { job = log.begin_search_prefetch(time); });
  if (!job) co_return;
  const std::function<void()> work = [&] { job->run(0); };
  co_await io::offload(work, io::Pool::reading);
  replica.prefetch_step([&](Log& log) { log.finish_prefetch(*job); });
}

}  // namespace twinlog::engine
