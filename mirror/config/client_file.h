#pragma once

#include <string>
#include <vector>

#include "common/client/site_settings.h"
#include "mirror/config/document.h"

namespace twinlog::mirror {

bool has_errors(const std::vector<Problem>& problems);

// The properties of one of Kafka's Java clients. Keys of the Scala clients are read under their present
// names.
class ClientFile {
 public:
  ClientFile(std::vector<Entry> entries, const std::string& alias);

  // Usable only if no problem is an error.
  [[nodiscard]] const client::SiteSettings& site() const { return site_; }
  [[nodiscard]] bool states(const std::string& key) const { return document_.find(key) != nullptr; }
  [[nodiscard]] bool is_false(const std::string& key) const;
  // Empty if it is not stated.
  [[nodiscard]] std::string value(const std::string& key) const;

  void report(Severity severity, const std::string& key, std::string message);
  void pass_on(std::vector<Problem>& problems) const;

 private:
  void read(const Entry& entry);
  void require_brokers();
  [[nodiscard]] Duration milliseconds(const std::string& key) const;

  Document document_;
  client::SiteSettings site_;
};

}  // namespace twinlog::mirror
