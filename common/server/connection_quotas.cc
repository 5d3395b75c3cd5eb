#include "common/server/connection_quotas.h"

#include <utility>

namespace twinlog::server {

ConnectionQuotas::Entry::Entry(ConnectionQuotas& quotas, std::string host,
                               std::function<void(std::string_view)> close)
    : quotas_(&quotas),
      host_(std::move(host)),
      close_(std::move(close)),
      place_(quotas.entries_.insert(quotas.entries_.end(), this)) {
  ++quotas.per_host_[host_];
}

ConnectionQuotas::Entry::~Entry() {
  clear_partial();
  quotas_->entries_.erase(place_);
  const auto count = quotas_->per_host_.find(host_);
  if (--count->second == 0) quotas_->per_host_.erase(count);
}

void ConnectionQuotas::Entry::set_deadline(Instant deadline, std::string_view reason) {
  deadline_ = deadline;
  deadline_reason_ = reason;
}

void ConnectionQuotas::Entry::add_partial(std::size_t bytes) {
  std::list<Entry*>& entries = quotas_->entries_;
  if (partial_bytes_ == 0) entries.splice(entries.end(), entries, place_);
  partial_bytes_ += static_cast<std::int64_t>(bytes);
  quotas_->partial_bytes_ += static_cast<std::int64_t>(bytes);
  quotas_->shed_partial_requests();
}

void ConnectionQuotas::Entry::clear_partial() { quotas_->partial_bytes_ -= std::exchange(partial_bytes_, 0); }

void ConnectionQuotas::Entry::close(std::string_view reason) {
  clear_partial();
  if (close_) std::exchange(close_, nullptr)(reason);
}

std::string_view ConnectionQuotas::limit_reached(const std::string& host) const {
  if (std::ssize(entries_) >= config_->max_connections) return "max.connections";
  const auto count = per_host_.find(host);
  if ((count == per_host_.end() ? 0 : count->second) >= config_->max_connections_per_ip)
    return "max.connections.per.ip";
  return {};
}

void ConnectionQuotas::close_overdue(Instant now) {
  for (Entry* entry : entries_) {
    if (entry->deadline_ <= now) entry->close(entry->deadline_reason_);
  }
}

// The request that has been arriving for longest goes first. One alone may be of any allowed size.
void ConnectionQuotas::shed_partial_requests() {
  if (config_->queued_request_bytes <= 0) return;
  for (Entry* entry : entries_) {
    if (partial_bytes_ <= config_->queued_request_bytes || entry->partial_bytes_ == partial_bytes_) return;
    if (entry->partial_bytes_ > 0)
      entry->close("unfinished requests have filled queued.max.request.bytes, and its was the oldest");
  }
}

}  // namespace twinlog::server
