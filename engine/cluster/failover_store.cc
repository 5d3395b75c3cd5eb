#include "engine/cluster/failover_store.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration time_for_etcd{1000};  // On top of the request timeout.

}  // namespace

Replicas FailoverStore::others() const {
  Replicas ids = controllers_->book().ids();
  std::erase(ids, node_);
  return ids;
}

BrokerId FailoverStore::chosen() const {
  const Replicas ids = others();
  return ids.empty() ? BrokerId{} : ids[turn_ % ids.size()];
}

template <class Request>
Task<typename Request::Response> FailoverStore::ask(const Request& request, Duration wait) {
  const BrokerId id = chosen();
  try {
    auto response = co_await controllers_->call(id, request, wait + time_for_etcd);
    const ApiError& outcome = response.outcome;
    if (outcome.error == ErrorCode::kafka_storage_error)
      throw DiskError("controller {}: {}", id.value, outcome.message.value_or(""));
    if (outcome.error == ErrorCode::inconsistent_cluster_id && own_ == nullptr &&
        request.known == MetadataOffset{0}) {
      other_cluster_controllers_.insert(id);
      if (other_cluster_controllers_.size() * 2 > others().size())
        throw FatalError("{}", outcome.message.value_or(""));
    }
    throw_if_error(outcome, controllers_->book().address_of(id));
    co_return response;
  } catch (const Error&) {
    if (id == chosen()) ++turn_;
    throw;
  }
}

Task<MetadataTail> FailoverStore::read(MetadataOffset known, Duration wait) {
  try {
    if (own_ != nullptr) co_return co_await own_->read(known, wait);
  } catch (const Error&) {
    if (!chosen().known()) throw;
  }
  const ReadMetadataRequest request{directories_->identity(), known, static_cast<std::int32_t>(wait.count())};
  const ReadMetadataResponse response = co_await ask(request, wait);
  co_return response.tail;
}

Task<bool> FailoverStore::append(MetadataOffset known, Bytes entry) {
  try {
    if (own_ != nullptr) co_return co_await own_->append(known, entry);
  } catch (const DiskError&) {
    throw;
  } catch (const Error&) {
    if (!chosen().known()) throw;
  }
  const AppendMetadataRequest request{directories_->identity(), known, entry};
  const AppendMetadataResponse response = co_await ask(request, {});
  co_return response.stored;
}

Task<> FailoverStore::seed(MetadataOffset offset, Bytes snapshot) {
  if (own_ != nullptr) co_await own_->seed(offset, std::move(snapshot));
}

bool FailoverStore::wants_compaction() const { return own_ != nullptr && own_->wants_compaction(); }

Task<> FailoverStore::compact(MetadataOffset offset, Bytes snapshot) {
  if (own_ != nullptr) co_await own_->compact(offset, std::move(snapshot));
}

Task<bool> FailoverStore::leads() {
  if (own_ == nullptr) co_return false;
  co_return co_await own_->leads();
}

}  // namespace twinlog::engine
