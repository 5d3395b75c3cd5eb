#pragma once

// The tasks of a streams group, and who gets which.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/groups/member_assignment.h"

namespace twinlog::engine {

// One task in one role.
struct TaskId {
  std::string subtopology;
  std::int32_t partition = 0;
  bool is_standby = false;

  [[nodiscard]] TaskId in_other_role() const { return {subtopology, partition, !is_standby}; }
  friend auto operator<=>(const TaskId&, const TaskId&) = default;
};
using TaskSet = std::set<TaskId>;
using TaskAssignment = Assignment<TaskId>;

struct SubtopologyTasks {
  std::int32_t count = 0;
  bool has_state = false;
};

struct TaskProblem {
  struct Member {
    std::string process;
    TaskSet previous;
  };

  std::map<std::string, SubtopologyTasks> subtopologies;
  std::int32_t standby_replicas = 0;
  std::vector<Member> members;
};

// Evens out the members' active tasks, and otherwise keeps each task where its state is. No process gets a
// task twice. The result is in the order of the problem's members.
std::vector<TaskSet> assign_tasks(const TaskProblem& problem);

// Between a set and any lists of structures that have `subtopology_id` and `partitions`.
template <class Listed>
std::vector<Listed> list_tasks(const TaskSet& tasks, bool standby) {
  std::vector<Listed> listed;
  for (const TaskId& task : tasks) {
    if (task.is_standby != standby) continue;
    if (listed.empty() || listed.back().subtopology_id != task.subtopology)
      listed.emplace_back().subtopology_id = task.subtopology;
    listed.back().partitions.push_back(task.partition);
  }
  return listed;
}

template <class Listed>
TaskSet to_task_set(const std::vector<Listed>& active, const std::vector<Listed>& standby) {
  TaskSet tasks;
  for (const std::vector<Listed>* list : {&active, &standby}) {
    for (const Listed& each : *list) {
      for (const std::int32_t partition : each.partitions)
        tasks.insert({each.subtopology_id, partition, list == &standby});
    }
  }
  return tasks;
}

CurrentTasks to_stored(const TaskAssignment& assignment);
TaskAssignment from_stored(const CurrentTasks& stored);

}  // namespace twinlog::engine
