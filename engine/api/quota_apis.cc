// DescribeClientQuotas and AlterClientQuotas.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "common/protocol/messages/alter_client_quotas.h"
#include "common/protocol/messages/describe_client_quotas.h"
#include "engine/api/admin.h"
#include "engine/api/handlers.h"

namespace twinlog::engine {
namespace {

using protocol::quota_client_id;
using protocol::quota_ip;
using protocol::quota_user;
using protocol::QuotaEntityPart;

// By QuotaType.
constexpr auto quota_keys =
    std::to_array<std::string_view>({"producer_byte_rate", "consumer_byte_rate", "request_percentage"});

namespace describe_client_quotas_api {

using Request = protocol::DescribeClientQuotasRequest;
using Response = Request::Response;
using protocol::QuotaMatch;

ApiError check_filter(const Request& request) {
  std::set<std::string_view> types;
  for (const auto& [type, match_type, name] : request.components) {
    if (type.empty() || !types.insert(type).second)
      return {ErrorCode::invalid_request, "A filter names each entity type at most once."};
    if (type != quota_user && type != quota_client_id && type != quota_ip)
      return {ErrorCode::unsupported_version, "The entity types are user, client-id and ip."};
    if (match_type < QuotaMatch::exact_name || match_type > QuotaMatch::any_name ||
        name.has_value() != (match_type == QuotaMatch::exact_name))
      return {ErrorCode::invalid_request, "Only an exact match has a name."};
  }
  if (types.contains(quota_ip) && types.size() > 1)
    return {ErrorCode::invalid_request, "ip goes with no other entity type."};
  return {};
}

std::vector<QuotaEntityPart> parts_of(const QuotaEntity& entity) {
  std::vector<QuotaEntityPart> parts;
  if (entity.user) parts.push_back({quota_user, entity.user});
  if (entity.client_id) parts.push_back({quota_client_id, entity.client_id});
  for (QuotaEntityPart& part : parts) {
    if (part.entity_name->empty()) part.entity_name.reset();
  }
  return parts;
}

bool matches(const Request& request, const std::vector<QuotaEntityPart>& parts) {
  if (request.strict && parts.size() != request.components.size()) return false;
  return std::ranges::all_of(request.components, [&](const Request::Component& wanted) {
    const auto part = std::ranges::find(parts, wanted.entity_type, &QuotaEntityPart::entity_type);
    return part != parts.end() &&
           (wanted.match_type == QuotaMatch::any_name || part->entity_name == wanted.match);
  });
}

Response handle(const Request& request, const RequestContext& context) {
  if (!context.may_on_cluster(AclOperation::describe_configs))
    return {.error_code = ErrorCode::cluster_authorization_failed};
  if (const ApiError valid = check_filter(request); !valid.ok())
    return {.error_code = valid.error, .error_message = valid.message};
  std::vector<Response::Entry> entries;
  for (const auto& [entity, limits] : context.metadata.image().quotas()) {
    Response::Entry entry{parts_of(entity)};
    if (!matches(request, entry.entity)) continue;
    for (const auto& [type, limit] : limits)
      entry.values.push_back({std::string{quota_keys.at(static_cast<std::size_t>(type))}, limit});
    entries.push_back(std::move(entry));
  }
  return {.entries = std::move(entries)};
}

}  // namespace describe_client_quotas_api

// Each entity succeeds or fails as a whole, and by itself.
namespace alter_client_quotas_api {

using Request = protocol::AlterClientQuotasRequest;
using Response = Request::Response;

constexpr std::size_t max_entities = 100'000;
constexpr std::size_t max_name_size = 1024;

Decision invalid(std::string reason) { return {{ErrorCode::invalid_request, std::move(reason)}}; }

// Nothing unless it has a user, a client id or both, each with a proper name or none.
std::optional<QuotaEntity> entity_of(const std::vector<QuotaEntityPart>& parts) {
  QuotaEntity entity;
  for (const auto& [type, name] : parts) {
    if (type != quota_user && type != quota_client_id) return std::nullopt;
    if (name && (name->empty() || name->size() > max_name_size)) return std::nullopt;
    (type == quota_user ? entity.user : entity.client_id) = name.value_or("");
  }
  return parts.empty() ? std::nullopt : std::optional{entity};
}

Decision decide(const Request::Entry& entry, const MetadataImage::Quotas& quotas) {
  const std::optional<QuotaEntity> entity = entity_of(entry.entity);
  if (!entity)
    return invalid(
        fmt::format("The engine has quotas for a user, a client id or both, with names of 1 to {} bytes.",
                    max_name_size));
  if (!repeated_keys(entry.ops, &Request::Op::key).empty()) return invalid("A key is named twice.");
  Decision decision;
  for (const auto& [key, value, removes] : entry.ops) {
    const auto* known = std::ranges::find(quota_keys, key);
    if (known == quota_keys.end()) {
      if (removes) continue;
      return invalid(fmt::format("The engine's quotas are {}.", fmt::join(quota_keys, ", ")));
    }
    const auto type = static_cast<QuotaType>(known - quota_keys.begin());
    if (!removes && (!std::isfinite(value) || value <= 0)) return invalid(key + " must be above 0.");
    if (!removes && type != QuotaType::request && value != std::round(value))
      return invalid(key + " must be a whole number.");
    if (!removes && quotas.size() >= max_entities && !quotas.contains(*entity))
      return {{ErrorCode::policy_violation,
               fmt::format("The engine holds quotas for at most {} entities.", max_entities)}};
    decision.records.emplace_back(QuotaChanged{*entity, type, removes ? 0 : value});
  }
  return decision;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  const bool allowed = context.may_on_cluster(AclOperation::alter_configs);
  Response response;
  for (const Request::Entry& entry : request.entries) {
    const Metadata::Decide alter = [&](const Controller& controller) {
      return decide(entry, controller.image().quotas());
    };
    ApiError outcome{ErrorCode::cluster_authorization_failed};
    if (allowed) outcome = co_await apply_change(context, alter, request.validate_only);
    response.entries.push_back({outcome.error, outcome.message, entry.entity});
  }
  co_return response;
}

}  // namespace alter_client_quotas_api

}  // namespace

std::vector<Handler> quota_apis() {
  return {make_handler(&describe_client_quotas_api::handle), make_handler(&alter_client_quotas_api::handle)};
}

}  // namespace twinlog::engine
