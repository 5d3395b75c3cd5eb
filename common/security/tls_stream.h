#pragma once

#include <openssl/ssl.h>

#include "common/security/crypto.h"
#include "common/security/tls.h"

namespace twinlog::security {

std::unique_ptr<TlsStream> make_tls_stream(Owned<SSL, SSL_free> session,
                                           std::unique_ptr<io::Stream> transport);

}  // namespace twinlog::security
