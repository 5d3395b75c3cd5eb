#include "common/login/jwt.h"

#include <openssl/ec.h>
#include <openssl/evp.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/login/json.h"
#include "common/security/key_store.h"

namespace twinlog::login {
namespace {

using security::bytes_of, security::Owned, security::writable;

// A JWT has the two numbers side by side, where OpenSSL gives DER.
std::string as_two_numbers(const std::string& der) {
  constexpr int size = 32;
  const unsigned char* cursor = bytes_of(der);
  const Owned<ECDSA_SIG, ECDSA_SIG_free> numbers{d2i_ECDSA_SIG(nullptr, &cursor, std::ssize(der))};
  std::string joined(std::size_t{2} * size, '\0');
  BN_bn2binpad(ECDSA_SIG_get0_r(numbers.get()), writable(joined), size);
  BN_bn2binpad(ECDSA_SIG_get0_s(numbers.get()), writable(joined) + size, size);
  return joined;
}

std::string sign_sha256(EVP_PKEY* key, const std::string& text) {
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  std::string signature(static_cast<std::size_t>(EVP_PKEY_get_size(key)), '\0');
  std::size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key) != 1 ||
      EVP_DigestSign(context.get(), writable(signature), &size, bytes_of(text), text.size()) != 1) {
    throw Error("cannot sign with the key: {}", security::openssl_cause());
  }
  signature.resize(size);
  return signature;
}

std::string thumbprint_of(const security::StoreContents& contents) {
  if (contents.chain.empty()) throw Error("the key's file must hold its certificate too");
  std::string print(SHA_DIGEST_LENGTH, '\0');
  X509_digest(contents.chain.front().get(), EVP_sha1(), writable(print), nullptr);
  return to_base64_url(print);
}

}  // namespace

std::string to_base64_url(std::string_view bytes) {
  std::string text = security::to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

Properties claims_of(const std::string& token) {
  if (std::ranges::count(token, '.') != 2) return {};
  const std::size_t begin = token.find('.') + 1;
  std::string text = token.substr(begin, token.rfind('.') - begin);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - text.size() % 4) % 4, '=');
  try {
    return read_members(security::from_base64(text));
  } catch (const Error&) {
    return {};
  }
}

std::int64_t epoch_seconds(Timestamp time) { return epoch_ms(time) / 1000; }

std::string sign_jwt(Claims header, const Claims& payload, const SigningKey& key) {
  const security::StoreContents contents = security::parse_store(key.store, {key.password, key.password});
  if (!contents.key) throw Error("the file holds no private key");
  const bool is_rsa = EVP_PKEY_is_a(contents.key.get(), "RSA") == 1;
  const bool is_p256 =
      EVP_PKEY_is_a(contents.key.get(), "EC") == 1 && EVP_PKEY_get_bits(contents.key.get()) == 256;
  if (key.algorithm == "RS256" ? !is_rsa : !is_p256)
    throw Error("the key does not suit {}: RS256 needs an RSA key, and ES256 one on the curve P-256",
                key.algorithm);
  header["alg"] = key.algorithm;
  header["typ"] = "JWT";
  if (key.names_certificate) header["x5t"] = thumbprint_of(contents);
  const std::string text = to_base64_url(write_object(header)) + '.' + to_base64_url(write_object(payload));
  const std::string signature = sign_sha256(contents.key.get(), text);
  return text + '.' + to_base64_url(is_rsa ? signature : as_two_numbers(signature));
}

}  // namespace twinlog::login
