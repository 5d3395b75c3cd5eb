#include "mirror/schemas/schema_sync.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/schemas/import_mode.h"
#include "mirror/schemas/schema_failover.h"

namespace twinlog::mirror {
namespace {

constexpr Duration compatibility_interval{60'000};
constexpr Duration import_retry_interval{60'000};

CopiedSubjects subjects_of(const FlowContext& flow, const Catalog& source,
                           const client::TopicLayouts& topics) {
  const TopicPolicy& policy = flow.topics;
  std::map<std::string, std::string> copies;
  bool is_any_live = false;
  const auto is_live = [&](const std::string& topic) {
    return flow.settings.opposite_topics.accepts(topic) ||
           policy.promotion(topic).stage == Promotion::Stage::done;
  };
  for (const auto& [topic, layout] : topics) {
    copies[topic] = policy.covers(topic) ? policy.target_topic(topic) : "";
    is_any_live |= policy.covers(topic) && is_live(topic);
  }
  CopiedSubjects subjects = choose_subjects(source, copies, [&](const std::string& subject) {
    return flow.settings.subjects.accepts(subject) && !subject.starts_with(own_subject_prefix);
  });
  for (auto& [name, subject] : subjects)
    subject.is_in_use = subject.topic.empty() ? is_any_live : is_live(subject.topic);
  return subjects;
}

SchemaPlan plan_for(const FlowContext& flow, const Catalog& source, const Catalog& target,
                    const CopiedSubjects& subjects, const SchemaIdMap& known) {
  const std::string spare = fmt::format("{}{}.", own_subject_prefix, flow.settings.source_alias);
  return plan_schemas({source, target, subjects, spare, flow.topics.translates_schema_ids, known});
}

std::string translate_cure(const FlowSettings& flow) {
  return fmt::format("set {}.schemas.ids = translate", flow.name());
}

SchemaReport report_on(const FlowSettings& flow, const SchemaPlan& plan) {
  SchemaReport report{plan.unfinished};
  for (const auto& [subject, id] : plan.taken_ids) {
    report.failures[subject] = fmt::format(
        "the schema id {} of the subject {} is another schema's on {}, so readers there would get the wrong "
        "one; {}, "
        "or give that site a registry without it",
        id.value, subject, flow.target_alias, translate_cure(flow));
  }
  return report;
}

}  // namespace

struct SchemaSync::Round {
  client::TopicLayouts topics;
  client::ListedOffsets ends;
  Catalog source;
  CopiedSubjects subjects;
  SchemaIdMap given;
  SchemaPlan plan;
  std::map<std::string, std::string> failures;  // Of writes, by the source's subject.
};

Task<SchemaReport> inspect_schemas(FlowContext& flow) {
  Registry source_registry{flow.settings.source_registry};
  Registry target_registry{flow.settings.target_registry};
  const client::TopicLayouts topics = co_await flow.source_admin.describe_all();
  const Catalog source = co_await source_registry.read_catalog();
  const Catalog target = co_await target_registry.read_catalog();
  const SchemaIdMap& known = flow.state().commands().overrides.schemas.ids();
  SchemaReport report =
      report_on(flow.settings, plan_for(flow, source, target, subjects_of(flow, source, topics), known));
  std::vector<std::string> subjects;
  for (const auto& [place, schema] : source.all()) subjects.push_back(place.subject);
  if (!subjects.empty()) report.unmatched = flow.settings.subjects.unmatched(subjects);
  co_return report;
}

SchemaSync::SchemaSync(FlowContext& flow)
    : flow_(&flow), source_(flow.settings.source_registry), target_(flow.settings.target_registry) {}

// The writes are of one subject. Every response is checked, since some registries drop a given id in silence.
Task<> SchemaSync::write_subject(Round& round, std::span<const SchemaWrite> writes) {
  const bool imports = !flow_->topics.translates_schema_ids;
  const std::string& subject = writes.front().schema.place.subject;
  if (imports && !drops_ids_.empty() && steady_now() < dropped_an_id_ + import_retry_interval)
    throw Error("{}", drops_ids_);
  // The source has judged their compatibility, by the level that it had then.
  const std::string any = "NONE";
  if (imports) co_await enter_import_mode(*flow_, target_, subject);
  if (!imports) co_await target_.set_compatibility(subject, any);
  has_compatibility_.erase(subject);
  for (const SchemaWrite& write : writes) {
    const SchemaId id = co_await target_.add(write.schema, imports);
    round.given[write.original->id].id = id;
    if (!imports || id == write.schema.id) continue;
    dropped_an_id_ = steady_now();
    drops_ids_ = fmt::format("the schema registry of {} chooses ids itself, and gave {} for {}",
                             target_.alias(), id.value, write.schema.id.value);
    throw Error("{}", drops_ids_);
  }
}

// If the registry cannot import, the round's writes report that.
Task<> SchemaSync::keep_ids_apart(const Round& round) {
  if (flow_->topics.translates_schema_ids || !drops_ids_.empty()) co_return;
  const std::optional<Error> failure = co_await io::error_of(separate_ids(*flow_, round.source, target_));
  co_await restore_modes(*flow_, target_);
  if (failure && failure->is(ErrorKind::retriable)) throw_if_failed(failure);
  if (!failure) co_return;
  drops_ids_ = failure->what();
  dropped_an_id_ = steady_now();
}

// Reads the target again after each pass, which proves what was written and places what refers to it.
Task<> SchemaSync::write_all(Round& round) {
  std::set<SubjectVersion> tried;
  while (true) {
    const Catalog target = co_await target_.read_catalog();
    round.plan = plan_for(*flow_, round.source, target, round.subjects, round.given);
    std::vector<SchemaWrite> writes = round.plan.writes;
    std::erase_if(writes, [&](const SchemaWrite& write) {
      return round.failures.contains(write.original->place.subject) ||
             !tried.insert(write.schema.place).second;
    });
    if (writes.empty()) break;
    for (std::span<const SchemaWrite> rest{writes}; !rest.empty();) {
      const auto is_another = [&](const SchemaWrite& write) {
        return write.schema.place.subject != rest.front().schema.place.subject;
      };
      const std::span<const SchemaWrite> some{rest.begin(), std::ranges::find_if(rest, is_another)};
      const std::optional<Error> failure = co_await io::error_of(write_subject(round, some));
      co_await restore_modes(*flow_, target_);
      if (failure && failure->is(ErrorKind::retriable)) throw_if_failed(failure);
      if (failure) round.failures[some.front().original->place.subject] = failure->what();
      rest = rest.subspan(some.size());
    }
  }
  for (const SubjectVersion& place : round.plan.deletions) co_await target_.delete_softly(place);
}

Task<> SchemaSync::sync_compatibility(const Round& round) {
  if (steady_now() > compatibility_read_ + compatibility_interval) {
    has_compatibility_.clear();
    compatibility_read_ = steady_now();
  }
  const std::string whole;
  std::string source_default;
  std::string target_default;
  for (const auto& entry : round.plan.counterparts) {
    const std::string& subject = entry.first;
    if (has_compatibility_.contains(subject) || round.plan.unfinished.contains(entry.second)) continue;
    if (source_default.empty()) {
      source_default = co_await source_.compatibility(whole);
      target_default = co_await target_.compatibility(whole);
    }
    std::string wanted = co_await source_.compatibility(entry.second);
    const std::string now = co_await target_.compatibility(subject);
    if (wanted.empty() && (!now.empty() || source_default != target_default)) wanted = source_default;
    if (!wanted.empty() && wanted != now) co_await target_.set_compatibility(subject, wanted);
    has_compatibility_.insert(subject);
  }
}

// The ids come first, since a topic's ends say that all ids before them are known.
Task<> SchemaSync::store(const Round& round) {
  const bool translates = flow_->topics.translates_schema_ids;
  const KnownSchemas& stored = flow_->state().commands().overrides.schemas;
  for (const auto& [id, mapped] : round.plan.ids) {
    const MappedSchema* known = find_in(stored.ids(), id);
    if (translates && (known == nullptr || *known != mapped))
      flow_->journal().note(state_record::schema_id(id, mapped));
  }
  std::map<std::string, TopicSchemas> topics;
  for (const auto& [source, end] : round.ends) {
    std::vector<Offset>& ends = topics[source.topic].ends;
    ends.resize(static_cast<std::size_t>(source.partition) + 1);
    ends.back() = end.offset;
  }
  for (auto& [name, topic] : topics) {
    if (flow_->settings.subjects.excludes(name + "-key")) topic.key_subject = TopicSchemas::Subject::excluded;
    if (flow_->settings.subjects.excludes(name + "-value"))
      topic.value_subject = TopicSchemas::Subject::excluded;
  }
  const SchemaReport report = report_on(flow_->settings, round.plan);
  for (const auto& [name, subject] : round.subjects) {
    if (translates && !subject.topic.empty()) {
      TopicSchemas& topic = topics[subject.topic];
      (name == subject.topic + "-key" ? topic.key_subject : topic.value_subject) =
          TopicSchemas::Subject::copied;
    }
    if (translates && report.unfinished.contains(name) && !subject.topic.empty())
      topics[subject.topic].ends.clear();
    const std::string* failure = find_in(report.failures, name);
    if (failure == nullptr && !drops_ids_.empty() && report.unfinished.contains(name) &&
        !subject.topic.empty())
      topics[subject.topic].failure = fmt::format("{}; {}", drops_ids_, translate_cure(flow_->settings));
    if (failure == nullptr) continue;
    // Any topic without a subject of its own may hold a schema that is named after its record.
    for (const auto& [topic, layout] : round.topics) {
      const bool may_hold = subject.topic.empty() && !round.subjects.contains(topic + "-value") &&
                            flow_->topics.covers(topic) && !flow_->topics.is_heartbeats(topic);
      if (topic == subject.topic || (may_hold && round.plan.record_named.contains(name)))
        topics[topic].failure = *failure;
    }
  }
  for (const auto& [topic, schemas] : stored.topics) {
    if (!topics.contains(topic)) flow_->journal().note(state_record::topic_schemas(topic, std::nullopt));
  }
  for (const auto& [topic, schemas] : topics) {
    const TopicSchemas* known = find_in(stored.topics, topic);
    if (known == nullptr || *known != schemas)
      flow_->journal().note(state_record::topic_schemas(topic, schemas));
  }
  co_await flow_->store.store_notes();
  co_await flow_->store.follow();
}

Task<SchemaReport> SchemaSync::run() {
  co_await restore_modes(*flow_, target_);
  Round round{.given = flow_->state().commands().overrides.schemas.ids()};
  round.topics = co_await flow_->source_admin.describe_all();
  std::vector<TopicPartition> partitions;
  for (const auto& [topic, layout] : round.topics) {
    if (!flow_->topics.translates_schema_ids || !flow_->topics.covers(topic) ||
        flow_->topics.is_heartbeats(topic))
      continue;
    for (std::int32_t index = 0; index < std::ssize(layout.leaders); ++index)
      partitions.push_back({topic, index});
  }
  round.ends = co_await client::list_offsets(flow_->source_admin, partitions, protocol::latest_timestamp);
  round.source = co_await source_.read_catalog();
  round.subjects = subjects_of(*flow_, round.source, round.topics);
  co_await keep_ids_apart(round);
  co_await write_all(round);
  if (round.plan.unfinished.empty() && steady_now() > dropped_an_id_ + import_retry_interval)
    drops_ids_.clear();
  co_await store(round);
  co_await sync_compatibility(round);
  SchemaReport report = report_on(flow_->settings, round.plan);
  for (const auto& [name, subject] : round.subjects) {
    if (!subject.topic.empty()) report.topics[name] = subject.topic;
  }
  const std::string cure =
      flow_->topics.translates_schema_ids ? "" : "; if it cannot import, " + translate_cure(flow_->settings);
  for (const auto& [subject, failure] : round.failures)
    report.failures.emplace(subject, fmt::format("cannot copy the subject {}: {}{}", subject, failure, cure));
  co_return report;
}

Task<bool> SchemaSync::run_and_log() {
  co_await reserve_schema_ids(*flow_, target_);
  const SchemaReport report = co_await run();
  const std::string name = flow_->settings.name();
  if (report.failures.empty()) log::resolved(name + " schemas", name + ": copies all schemas again");
  if (!report.failures.empty())
    log::trouble(name + " schemas", fmt::format("{}: {}", name, report.failures.begin()->second));
  co_return true;
}

}  // namespace twinlog::mirror
