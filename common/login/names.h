#pragma once

// What this library takes from common/security.

#include "common/security/sasl.h"

namespace twinlog::login {

using security::ClientSecurity, security::Mechanism, security::Properties, security::SaslClient,
    security::SaslSettings, security::TlsSettings;

}  // namespace twinlog::login
