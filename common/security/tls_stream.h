#pragma once

#include <openssl/ssl.h>

#include "common/security/crypto.h"
#include "common/security/tls.h"

namespace twinlog::security {

// REQUIRES: `session` is set up for its side, and has no BIO.
std::unique_ptr<TlsStream> make_tls_stream(Owned<SSL, SSL_free> session,
                                           std::unique_ptr<io::Stream> transport);

}  // namespace twinlog::security
