#include "engine/api/request_context.h"

#include "common/base/log.h"
#include "common/io/busy_time.h"
#include "engine/api/broker.h"
#include "engine/metadata/authorizer.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

Authorizer authorizer_of(const RequestContext& context) {
  return {context.metadata.config().access, context.metadata.image().acls(), context.session.principal,
          context.session.host};
}

std::string user_of(const server::Session& session) {
  return session.principal.substr(session.principal.find(':') + 1);
}

std::vector<AclOperation> operations_on(ResourceType type) {
  using enum AclOperation;
  switch (type) {
    case ResourceType::topic:
      return {read, write, create, remove, alter, describe, describe_configs, alter_configs};
    case ResourceType::group: return {read, remove, describe, describe_configs, alter_configs};
    case ResourceType::cluster:
      return {create, alter, describe, cluster_action, describe_configs, alter_configs, idempotent_write};
    default: return {};
  }
}

}  // namespace

Duration RequestContext::throttle() const {
  const std::optional<std::int64_t> produced = std::exchange(bytes_produced, std::nullopt);
  const std::optional<std::int64_t> fetched = std::exchange(bytes_fetched, std::nullopt);
  const auto busy = std::chrono::ceil<std::chrono::microseconds>(io::take_busy_time());
  if (metadata.image().quotas().empty() || !session.authenticator.established() ||
      (roles & ListenerRole::controllers) != 0)
    return {};
  const Instant now = steady_now();
  const auto record = [&, user = user_of(session)](QuotaType type, std::optional<std::int64_t> amount) {
    return amount ? broker.quotas.record(user, client_id, type, *amount, now) : Duration{};
  };
  const Duration time = std::max({record(QuotaType::produce, produced), record(QuotaType::fetch, fetched),
                                  record(QuotaType::request, busy.count())});
  if (time > Duration{0}) session.muted_until = now + time;
  return time;
}

std::int64_t RequestContext::max_fetch_bytes() const {
  if (metadata.image().quotas().empty()) return std::numeric_limits<std::int64_t>::max();
  return broker.quotas.burst(user_of(session), client_id, QuotaType::fetch);
}

bool RequestContext::may(AclOperation operation, ResourceType type, std::string_view name) const {
  bool allowed = authorizer_of(*this).allow(operation, type, name);
  if (!metadata.loaded()) {  // Until the metadata is loaded, the ACLs are unknown.
    AccessConfig strict = metadata.config().access;
    strict.allow_if_no_acl = false;
    allowed = Authorizer{strict, metadata.image().acls(), session.principal, session.host}.allow(operation,
                                                                                                 type, name);
  }
  if (!allowed) {
    log::debug("{} from {} is denied ACL operation {} on \"{:.249}\"", session.principal, session.host,
               static_cast<int>(operation), name);
  }
  return allowed;
}

bool RequestContext::may_on_cluster(AclOperation operation) const {
  return may(operation, ResourceType::cluster, cluster_resource_name);
}

bool RequestContext::may_on_some_topic(AclOperation operation) const {
  return authorizer_of(*this).allow_on_some(operation, ResourceType::topic);
}

std::int32_t RequestContext::authorized_operations(ResourceType type, std::string_view name) const {
  const Authorizer authorizer = authorizer_of(*this);
  std::int32_t bits = 0;
  for (const AclOperation operation : operations_on(type)) {
    if (authorizer.allow(operation, type, name)) bits |= 1 << static_cast<int>(operation);
  }
  return bits;
}

}  // namespace twinlog::engine
