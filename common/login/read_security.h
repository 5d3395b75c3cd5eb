#pragma once

#include "common/security/settings.h"

namespace twinlog::login {

// Reads security.protocol and the ssl.* and sasl.* keys that it calls for, and opens the stores and keytabs
// that they name. Contacts nobody. The result is usable only if every problem that was added is a warning.
security::ClientSecurity read_client_security(const security::Properties& properties,
                                              std::vector<Problem>& problems);

}  // namespace twinlog::login
