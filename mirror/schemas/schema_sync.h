#pragma once

#include "mirror/schemas/registry.h"
#include "mirror/schemas/schema_plan.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct SchemaReport {
  std::set<std::string> unfinished;             // Subjects of which the target lacks a version.
  std::map<std::string, std::string> failures;  // By subject, each with its cure.
  std::map<std::string, std::string> topics;    // Of the subjects that name one. Only run() gives them.
  std::vector<std::string> unmatched;           // Patterns of `subjects`. Only inspect_schemas() finds them.
};

// Changes nothing. Throws Error if a registry cannot be read.
Task<SchemaReport> inspect_schemas(FlowContext& flow);

// Gives the target's registry the flow's schemas, and stores what links must know of them.
class SchemaSync {
 public:
  explicit SchemaSync(FlowContext& flow);

  // Throws Error if a registry cannot be read.
  Task<SchemaReport> run();
  // The same as a Job, which logs what is left.
  Task<bool> run_and_log();

 private:
  struct Round;

  Task<> keep_ids_apart(const Round& round);
  Task<> write_all(Round& round);
  Task<> write_subject(Round& round, std::span<const SchemaWrite> writes);
  Task<> sync_compatibility(const Round& round);
  Task<> store(const Round& round);

  FlowContext* flow_;
  Registry source_;
  Registry target_;
  std::set<std::string> has_compatibility_;  // The target's subjects, since `compatibility_read_`.
  Instant compatibility_read_;
  // Why the target's registry cannot keep ids, once it has shown that. It is then not tried again for a
  // while.
  std::string drops_ids_;
  Instant dropped_an_id_;
};

}  // namespace twinlog::mirror
