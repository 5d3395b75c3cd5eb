#pragma once

#include <optional>

#include "common/login/aws_signature.h"
#include "common/login/names.h"

namespace twinlog::login {

// The profiles of ~/.aws/config and ~/.aws/credentials, as they are now. Failures throw Error.
class AwsProfiles {
 public:
  AwsProfiles();

  // Nothing if there is no such profile, or it names no credentials. May block.
  [[nodiscard]] std::optional<AwsKey> key(const std::string& name, int roles_left = 5) const;
  // From the variables, or else from the profile. May be empty.
  [[nodiscard]] std::string region(const std::string& name) const;

 private:
  void read(const std::string& path, bool has_prefixes);
  [[nodiscard]] AwsKey caller_for(const std::string& name, Properties& profile, int roles_left) const;

  std::map<std::string, Properties> profiles_;
};

}  // namespace twinlog::login
