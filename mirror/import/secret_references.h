#pragma once

#include <set>

#include "mirror/import/deployment.h"

namespace twinlog::mirror {

// Points the references in Connect's values at providers that Twinlog has. One to a store that it cannot ask,
// such as Kubernetes' API, becomes a file in a directory for that secret.
class SecretReferences {
 public:
  explicit SecretReferences(std::string directory) : directory_(std::move(directory)) {}

  // `worker` declares the providers.
  std::string rewrite(std::string_view value, const ConnectKeys& worker);

  // The config.providers keys that the rewritten values need.
  [[nodiscard]] ConnectKeys declarations() const;
  // The files that must exist, by the name of their secret.
  [[nodiscard]] const std::map<std::string, std::set<std::string>>& files() const { return files_; }

 private:
  std::string rewrite_one(const std::string& provider, const std::string& rest, const ConnectKeys& worker);

  std::string directory_;
  std::set<std::string> providers_;
  ConnectKeys declarations_;
  std::map<std::string, std::set<std::string>> files_;
};

}  // namespace twinlog::mirror
