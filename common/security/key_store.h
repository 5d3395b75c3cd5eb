#pragma once

// Reads the three formats of store. For this library's own sources and their tests.

#include <openssl/x509.h>

#include <vector>

#include "common/base/error.h"
#include "common/config/problem.h"
#include "common/security/crypto.h"

namespace twinlog::security {

using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

struct StoreContents {
  PrivateKey key;                  // The first, if there are several.
  std::vector<Certificate> chain;  // With a key, its own certificate comes first.
  std::vector<Certificate> others;
};

struct Passwords {
  std::string store;
  std::string key;
  bool opens_key = true;  // A trust store's keys stay shut.
};

// The key of the first is "ssl.keystore.password", whichever store it is about.
inline Error wrong_store_password() {
  return setting_error("ssl.keystore.password", "the password is wrong or missing, or the store is damaged");
}
inline Error wrong_key_password() {
  return setting_error("ssl.key.password", "the private key's password is wrong or missing");
}

// Tells the format by the first bytes, as Java does. Throws the errors above, or ErrorKind::malformed.
StoreContents parse_store(std::string_view bytes, const Passwords& passwords);

StoreContents parse_jks(std::string_view bytes, const Passwords& passwords);
Certificate parse_certificate(std::string_view der);
PrivateKey parse_private_key(std::string_view der);

}  // namespace twinlog::security
