#include "tools/kafka_tools/admin/quotas.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <tuple>
#include "common/protocol/messages/alter_client_quotas.h"
#include "common/protocol/messages/describe_client_quotas.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

double parse_quota(const std::string& key, const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value) || value <= 0)
    throw Error("{} takes a number above 0, without a unit", key);
  return value;
}

std::optional<std::string> name_in(const std::vector<protocol::QuotaEntityPart>& entity,
                                   std::string_view type) {
  const auto part = std::ranges::find(entity, type, &protocol::QuotaEntityPart::entity_type);
  if (part == entity.end()) return std::nullopt;
  return part->entity_name.value_or("<default>");
}

}  // namespace

bool is_quota_key(std::string_view key) {
  return key == "producer_byte_rate" || key == "consumer_byte_rate" || key == "request_percentage" ||
         key == "controller_mutation_rate";
}

Task<report::Report> describe_quotas(client::Cluster& cluster, const QuotaSelection& selection) {
  using enum protocol::QuotaMatch;
  protocol::DescribeClientQuotasRequest request;
  for (const auto& [type, name] : selection) {
    request.components.push_back({type, name ? default_name : any_name});
    if (name && !name->empty()) request.components.back() = {type, exact_name, name};
  }
  const auto connection = co_await cluster.any_broker();
  const auto response = co_await connection->call(request);
  throw_if_rejected({response.error_code, response.error_message}, "describe quotas");

  std::map<std::tuple<std::optional<std::string>, std::optional<std::string>, std::string>, double> sorted;
  for (const auto& entry :
       response.entries.value_or(std::vector<protocol::DescribeClientQuotasResponse::Entry>{})) {
    for (const auto& [key, value] : entry.values)
      sorted[{name_in(entry.entity, protocol::quota_user), name_in(entry.entity, protocol::quota_client_id),
              key}] = value;
  }
  report::Report output;
  report::Table& table = output.tables.emplace_back(report::Table{"quotas"});
  for (const auto& [place, value] : sorted) {
    const auto& [user, client_id, key] = place;
    table.add({{"user", user}, {"client_id", client_id}, {"key", key}, {"value", fmt::format("{}", value)}});
  }
  if (sorted.empty()) output.summary = "No quota is set here.";
  co_return output;
}

Task<report::Report> alter_quotas(client::Cluster& cluster, const QuotaSelection& entity,
                                  const client::ConfigChanges& changes) {
  protocol::AlterClientQuotasRequest request;
  auto& entry = request.entries.emplace_back();
  for (const auto& [type, name] : entity) entry.entity.push_back({type, name->empty() ? std::nullopt : name});
  for (const auto& [key, value] : changes) {
    if (!is_quota_key(key))
      throw Error(
          "the quotas are producer_byte_rate, consumer_byte_rate, request_percentage and "
          "controller_mutation_rate");
    entry.ops.push_back({key, value ? parse_quota(key, *value) : 0, !value});
  }
  const auto connection = co_await cluster.controller();
  const auto response = co_await connection->call(request);
  const auto& result = response.entries.at(0);
  throw_if_rejected({result.error_code, result.error_message}, "change the quotas");
  co_return report::Report{.summary = "Completed updating the quotas."};
}

}  // namespace twinlog::mirror::admin
