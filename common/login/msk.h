#pragma once

#include "common/login/aws_signature.h"
#include "common/login/options.h"
#include "common/login/renewing.h"

namespace twinlog::login {

// An IAM identity for Amazon MSK, as the options of Amazon's login module describe it. Thread-safe.
class MskIdentity {
 public:
  // Contacts nobody. Throws ErrorKind::setting.
  explicit MskIdentity(LoginOptions& options);

  // These block, and throw Error.
  AwsKey key() { return keys_->get(); }
  // The region in the broker's name, or else the machine's own.
  std::string region_for(const std::string& host);

 private:
  std::string profile_;
  std::unique_ptr<Renewing<AwsKey>> keys_;
  std::mutex mutex_;
  std::string own_region_;  // Guarded by `mutex_`.
};

// The mechanism AWS_MSK_IAM. `identity` must outlive it.
std::unique_ptr<SaslClient> make_msk_client(MskIdentity& identity, std::string host);

}  // namespace twinlog::login
