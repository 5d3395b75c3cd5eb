#include "mirror/ops/status/snapshot.h"

#include "mirror/sync/loop_guard.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

const TopicPartition& source_of(const PicturedLink& link) { return link.ends.source; }

std::vector<LinkEnds> links_to_picture(const FlowContext& flow, const Picture& picture,
                                       const TopicTest& is_chosen) {
  const TopicPolicy& policy = flow.settings.topics;
  std::set<TopicPartition> sources;
  for (const auto& [name, layout] : picture.source) {
    if (!is_chosen(name) || !policy.covers(name)) continue;
    for (std::int32_t index = 0; index < std::ssize(layout.leaders); ++index) sources.insert({name, index});
  }
  for (const TopicPartition& source : flow.state().links()) {
    const bool is_known = picture.has_source ? policy.judge(source.topic) == TopicVerdict::promoted
                                             : policy.covers(source.topic);
    if (is_known && is_chosen(source.topic)) sources.insert(source);
  }
  std::vector<LinkEnds> links;
  links.reserve(sources.size());
  for (const TopicPartition& source : sources)
    links.push_back({source, {policy.target_topic(source.topic), source.partition}});
  return links;
}

PicturedLink with_ledger(SurveyedLink surveyed, FlowContext& flow, bool has_source) {
  PicturedLink link{std::move(surveyed)};
  link.awaits_reset = flow.journal().pending_reset(link.ends.source) != nullptr;
  const Ledger* ledger = flow.state().ledger(link.ends.source);
  if (ledger == nullptr) return link;
  if (!has_source) link.survey.source_cluster = ledger->progress.source_cluster;
  link.has_stale_ledger =
      !link.on_target || (has_source && !link.on_source) || !is_same_pair(ledger->progress, link.survey);
  if (!link.has_stale_ledger) link.ledger = *ledger;
  return link;
}

}  // namespace

TopicTest data_topics(const FlowContext& flow, NameFilter chosen) {
  return data_topics(flow.settings, std::move(chosen));
}

TopicTest data_topics(const FlowSettings& flow, NameFilter chosen) {
  return [policy = &flow.topics, chosen = std::move(chosen)](const std::string& topic) {
    return chosen.accepts(topic) && !policy->is_heartbeats(topic) && !policy->is_internal(topic);
  };
}

std::int64_t PicturedLink::lag() const {
  const SourceOffset next = std::max(survey.source_start, ledger ? ledger->progress.source : SourceOffset{0});
  return std::max<std::int64_t>(survey.source_end - next, 0);
}

bool PicturedLink::is_drained() const {
  return failure.empty() && ledger && !awaits_reset && ledger->progress.source == survey.source_end &&
         ledger->progress.target <= survey.target_end;
}

const PicturedLink* Picture::find(const TopicPartition& name) const {
  const auto found = std::ranges::lower_bound(links, name, {}, source_of);
  return found == links.end() || source_of(*found) != name ? nullptr : &*found;
}

std::set<std::string> Picture::topics() const {
  std::set<std::string> names;
  for (const PicturedLink& link : links) names.insert(link.ends.source.topic);
  return names;
}

void Picture::require_answers() const {
  for (const PicturedLink& link : links) {
    if (!link.failure.empty()) throw client::Setback("{}", link.failure);
  }
}

Task<Picture> take_picture(FlowContext& flow, TopicTest is_chosen, Contact contact) {
  Picture picture{.has_source = contact == Contact::both_sites};
  co_await flow.store.refresh();
  picture.target = co_await flow.target_admin.describe_all();
  if (picture.has_source) picture.source = co_await flow.source_admin.describe_all();
  co_await learn_origins(flow, picture.has_source ? &picture.source : nullptr, picture.target);
  const std::vector<LinkEnds> links = links_to_picture(flow, picture, is_chosen);
  std::vector<SurveyedLink> surveyed = co_await survey_links(flow, links, picture.source, picture.target);
  for (SurveyedLink& link : surveyed)
    picture.links.push_back(with_ledger(std::move(link), flow, picture.has_source));
  co_return picture;
}

Task<OffsetTranslator> translator_for(FlowContext& flow, const Picture& picture) {
  std::vector<OffsetTranslator::Link> links;
  for (const PicturedLink& link : picture.links) {
    if (link.ledger && OffsetTranslator::could_be_shared(flow, link.ends.source, link.ends.target.topic))
      links.push_back({link.ends.source, link.survey.identities()});
  }
  return OffsetTranslator::look(flow, std::move(links),
                                picture.has_source ? Contact::both_sites : Contact::target_only);
}

Task<Picture> take_best_picture(FlowContext& flow, TopicTest is_chosen) {
  std::string failure;
  try {
    const std::vector<std::string> no_topics;
    co_await flow.source_admin.describe(no_topics);
  } catch (const Error& error) {
    failure = error.what();
  }
  const Contact contact = failure.empty() ? Contact::both_sites : Contact::target_only;
  Picture picture = co_await take_picture(flow, is_chosen, contact);
  picture.source_failure = failure;
  co_return picture;
}

}  // namespace twinlog::mirror
