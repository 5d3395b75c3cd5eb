#pragma once

// What this library takes from common/security.

#include "common/security/sasl.h"

namespace twinlog::login {

using security::ClientSecurity, security::LoginError, security::Mechanism, security::Problem,
    security::Properties, security::SaslClient, security::SaslSettings, security::SettingError,
    security::TlsSettings;

}  // namespace twinlog::login
