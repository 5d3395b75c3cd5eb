#include "engine/groups/task_assignor.h"

namespace twinlog::engine {
namespace {

// Members are numbered as in the problem.
class StickyAssignment {
 public:
  explicit StickyAssignment(const TaskProblem& problem)
      : problem_(&problem), shares_(problem.members.size()) {
    for (const auto& [id, tasks] : problem.subtopologies) {
      for (std::int32_t partition = 0; partition < tasks.count; ++partition)
        tasks_.push_back({id, partition});
    }
    for (std::size_t member = 0; member < shares_.size(); ++member) {
      loads_.insert({0, member});
      for (const TaskId& task : problem.members[member].previous) holders_[task].push_back(member);
    }
  }

  std::vector<TaskSet> solve() && {
    if (shares_.empty()) return {};
    least_ = tasks_.size() / shares_.size();
    extras_ = tasks_.size() % shares_.size();
    // By partition, so that a member which must give some up keeps a part of each subtopology.
    std::vector<TaskId> left = tasks_;
    std::ranges::stable_sort(left, {}, &TaskId::partition);
    std::erase_if(left, [&](const TaskId& task) { return give_to_holder(task, task); });
    std::erase_if(left, [&](const TaskId& task) { return give_to_holder(task, task.in_other_role()); });
    std::ranges::sort(left);
    for (const TaskId& task : left) give(loads_.begin()->second, task);
    for (const TaskId& task : tasks_) {
      if (problem_->subtopologies.at(task.subtopology).has_state) add_standbys(task);
    }
    return std::move(shares_);
  }

 private:
  bool give_to_holder(const TaskId& task, const TaskId& held) {
    for (const std::size_t member : holders_[held]) {
      const std::size_t load = shares_[member].size();
      if (load > least_ || (load == least_ && extras_ == 0)) continue;
      if (load == least_) --extras_;
      give(member, task);
      return true;
    }
    return false;
  }

  void add_standbys(const TaskId& task) {
    const TaskId standby = task.in_other_role();
    std::set<std::string>& processes = processes_[task];
    const auto is_wanted = [&] { return std::ssize(processes) <= problem_->standby_replicas; };
    const auto is_free = [&](std::size_t member) {
      return !processes.contains(problem_->members[member].process);
    };
    for (const TaskId& held : {standby, task}) {
      for (const std::size_t member : holders_[held]) {
        if (is_wanted() && is_free(member)) give(member, standby);
      }
    }
    while (is_wanted()) {
      const auto lightest = std::ranges::find_if(loads_, is_free, &Load::second);
      if (lightest == loads_.end()) return;
      give(lightest->second, standby);
    }
  }

  void give(std::size_t member, const TaskId& task) {
    loads_.erase({shares_[member].size(), member});
    shares_[member].insert(task);
    loads_.insert({shares_[member].size(), member});
    processes_[{task.subtopology, task.partition}].insert(problem_->members[member].process);
  }

  using Load = std::pair<std::size_t, std::size_t>;  // A count of tasks, and the member that has them.

  const TaskProblem* problem_;
  std::vector<TaskSet> shares_;
  std::vector<TaskId> tasks_;
  std::map<TaskId, std::vector<std::size_t>> holders_;  // Before this assignment.
  std::map<TaskId, std::set<std::string>> processes_;   // That have the task in either role.
  std::set<Load> loads_;
  std::size_t least_ = 0;   // Each member's active tasks.
  std::size_t extras_ = 0;  // How many more members may have one above that.
};

std::vector<StoredTasks> store_tasks(const TaskAssignment::Held& held, bool standby) {
  std::vector<StoredTasks> stored;
  for (const auto& [task, epoch] : held) {
    if (task.is_standby != standby) continue;
    if (stored.empty() || stored.back().subtopology_id != task.subtopology)
      stored.push_back({.subtopology_id = task.subtopology});
    StoredTasks& tasks = stored.back();
    tasks.partitions.push_back(task.partition);
    (tasks.epochs ? *tasks.epochs : tasks.epochs.emplace()).push_back(epoch);
  }
  return stored;
}

TaskAssignment::Held restore_tasks(const std::vector<StoredTasks>& active,
                                   const std::vector<StoredTasks>& standby, std::int32_t member_epoch) {
  TaskAssignment::Held held;
  for (const std::vector<StoredTasks>* list : {&active, &standby}) {
    for (const StoredTasks& tasks : *list) {
      for (std::size_t i = 0; i < tasks.partitions.size(); ++i) {
        const bool dated = tasks.epochs && i < tasks.epochs->size();
        held[{tasks.subtopology_id, tasks.partitions[i], list == &standby}] =
            dated ? (*tasks.epochs)[i] : member_epoch;
      }
    }
  }
  return held;
}

}  // namespace

std::vector<TaskSet> assign_tasks(const TaskProblem& problem) { return StickyAssignment{problem}.solve(); }

CurrentTasks to_stored(const TaskAssignment& assignment) {
  return {.epoch = assignment.epoch,
          .previous_epoch = assignment.previous_epoch,
          .state = static_cast<std::int8_t>(static_cast<int>(assignment.state) + 1),
          .active = store_tasks(assignment.assigned, false),
          .standby = store_tasks(assignment.assigned, true),
          .revoking_active = store_tasks(assignment.revoking, false),
          .revoking_standby = store_tasks(assignment.revoking, true)};
}

TaskAssignment from_stored(const CurrentTasks& stored) {
  return {stored.epoch, stored.previous_epoch, static_cast<MemberState>(stored.state - 1),
          restore_tasks(stored.active, stored.standby, stored.epoch),
          restore_tasks(stored.revoking_active, stored.revoking_standby, stored.epoch)};
}

}  // namespace twinlog::engine
