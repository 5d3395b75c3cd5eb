#include "engine/server/connection_quotas.h"

#include <utility>

namespace twinlog::engine {

Ledger::Entry::Entry(Ledger& ledger, std::string host, std::function<void(std::string_view)> close)
    : ledger_(&ledger),
      host_(std::move(host)),
      close_(std::move(close)),
      place_(ledger.entries_.insert(ledger.entries_.end(), this)) {
  ++ledger.per_host_[host_];
}

Ledger::Entry::~Entry() {
  clear_partial();
  ledger_->entries_.erase(place_);
  const auto count = ledger_->per_host_.find(host_);
  if (--count->second == 0) ledger_->per_host_.erase(count);
}

void Ledger::Entry::set_deadline(Instant deadline, std::string_view reason) {
  deadline_ = deadline;
  deadline_reason_ = reason;
}

void Ledger::Entry::add_partial(std::size_t bytes) {
  std::list<Entry*>& entries = ledger_->entries_;
  if (partial_bytes_ == 0) entries.splice(entries.end(), entries, place_);
  partial_bytes_ += static_cast<std::int64_t>(bytes);
  ledger_->partial_bytes_ += static_cast<std::int64_t>(bytes);
  ledger_->shed_partial_requests();
}

void Ledger::Entry::clear_partial() { ledger_->partial_bytes_ -= std::exchange(partial_bytes_, 0); }

void Ledger::Entry::close(std::string_view reason) {
  clear_partial();
  if (close_) std::exchange(close_, nullptr)(reason);
}

std::string_view Ledger::limit_reached(const std::string& host) const {
  if (std::ssize(entries_) >= config_->max_connections) return "max.connections";
  const auto count = per_host_.find(host);
  if ((count == per_host_.end() ? 0 : count->second) >= config_->max_connections_per_ip)
    return "max.connections.per.ip";
  return {};
}

void Ledger::close_overdue(Instant now) {
  for (Entry* entry : entries_) {
    if (entry->deadline_ <= now) entry->close(entry->deadline_reason_);
  }
}

// The request that has been arriving for longest goes first. One alone may be of any allowed size.
void Ledger::shed_partial_requests() {
  if (config_->queued_request_bytes <= 0) return;
  for (Entry* entry : entries_) {
    if (partial_bytes_ <= config_->queued_request_bytes || entry->partial_bytes_ == partial_bytes_) return;
    if (entry->partial_bytes_ > 0)
      entry->close("unfinished requests have filled queued.max.request.bytes, and its was the oldest");
  }
}

}  // namespace twinlog::engine
