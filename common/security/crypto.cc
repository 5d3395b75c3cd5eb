#include "common/security/crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "common/base/error.h"
#include "common/base/require.h"

namespace twinlog::security {

std::string openssl_cause() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no cause";
}

std::string contents_of(BIO* memory) {
  std::string text(BIO_ctrl_pending(memory), 0);
  BIO_read(memory, text.data(), size_of(text));
  return text;
}

std::string digest(const EVP_MD* hash, std::string_view data) {
  std::string result(static_cast<std::size_t>(EVP_MD_get_size(hash)), '\0');
  if (EVP_Digest(data.data(), data.size(), writable(result), nullptr, hash, nullptr) != 1) {
    throw Error("cannot compute a digest: {}", openssl_cause());
  }
  return result;
}

std::string hmac(const EVP_MD* hash, std::string_view key, std::string_view data) {
  std::string result(static_cast<std::size_t>(EVP_MD_get_size(hash)), '\0');
  if (HMAC(hash, key.data(), size_of(key), bytes_of(data), data.size(), writable(result), nullptr) ==
      nullptr) {
    throw Error("cannot compute an HMAC: {}", openssl_cause());
  }
  return result;
}

std::string pbkdf2(const EVP_MD* hash, std::string_view password, std::string_view salt, int iterations) {
  std::string salted(static_cast<std::size_t>(EVP_MD_get_size(hash)), '\0');
  if (PKCS5_PBKDF2_HMAC(password.data(), size_of(password), bytes_of(salt), size_of(salt), iterations, hash,
                        size_of(salted), writable(salted)) != 1) {
    throw Error("cannot hash a password: {}", openssl_cause());
  }
  return salted;
}

std::string random_bytes(std::size_t size) {
  std::string result(size, '\0');
  if (RAND_bytes(writable(result), size_of(result)) != 1) throw Error("no random bytes: {}", openssl_cause());
  return result;
}

bool same_secret(std::string_view left, std::string_view right) {
  const std::string left_digest = digest(EVP_sha256(), left);
  return CRYPTO_memcmp(left_digest.data(), digest(EVP_sha256(), right).data(), left_digest.size()) == 0;
}

std::string masked(std::string_view data, std::string_view mask) {
  require(mask.size() >= data.size());
  std::string result{data};
  for (std::size_t at = 0; at < result.size(); ++at) result[at] = static_cast<char>(result[at] ^ mask[at]);
  return result;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(writable(text), bytes_of(bytes), size_of(bytes));
  return text;
}

std::string from_base64(std::string_view text) {
  const Owned<EVP_ENCODE_CTX, EVP_ENCODE_CTX_free> decoder{EVP_ENCODE_CTX_new()};
  std::string bytes(text.size(), '\0');
  int size = 0;
  int rest = 0;
  EVP_DecodeInit(decoder.get());
  if (EVP_DecodeUpdate(decoder.get(), writable(bytes), &size, bytes_of(text), size_of(text)) < 0 ||
      EVP_DecodeFinal(decoder.get(), writable(bytes) + size, &rest) < 0) {
    throw Error(ErrorKind::malformed, "its base64 is damaged");
  }
  bytes.resize(static_cast<std::size_t>(size) + static_cast<std::size_t>(rest));
  return bytes;
}

}  // namespace twinlog::security
