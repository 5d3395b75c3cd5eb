#include "common/security/key_store.h"

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include <algorithm>

namespace twinlog::security {
namespace {

PrivateKey decrypt_private_key(std::string_view der, const std::string& password) {
  const unsigned char* cursor = bytes_of(der);
  const Owned<X509_SIG, X509_SIG_free> sealed{d2i_X509_SIG(nullptr, &cursor, size_of(der))};
  if (!sealed) throw Error(ErrorKind::malformed, "a private key is damaged: {}", openssl_cause());
  const Owned<PKCS8_PRIV_KEY_INFO, PKCS8_PRIV_KEY_INFO_free> opened{
      PKCS8_decrypt(sealed.get(), password.c_str(), size_of(password))};
  PrivateKey key{opened ? EVP_PKCS82PKEY(opened.get()) : nullptr};
  if (!key) throw wrong_key_password();
  return key;
}

// OpenSSL's reader needs line ends, which a properties file's continued lines have lost.
StoreContents parse_pem(std::string_view text, const Passwords& passwords) {
  constexpr std::string_view begin = "-----BEGIN ";
  constexpr std::string_view dashes = "-----";
  StoreContents contents;
  for (std::size_t at = text.find(begin); at != std::string_view::npos; at = text.find(begin, at)) {
    const std::size_t label_at = at + begin.size();
    const std::size_t label_end = text.find(dashes, label_at);
    at = label_end == std::string_view::npos ? label_end : text.find("-----END ", label_end + dashes.size());
    if (at == std::string_view::npos) throw Error(ErrorKind::malformed, "a PEM block has no END line");
    const std::string_view label = text.substr(label_at, label_end - label_at);
    const std::string_view body = text.substr(0, at).substr(label_end + dashes.size());
    if (label.ends_with("CERTIFICATE")) {
      contents.chain.push_back(parse_certificate(from_base64(body)));
    } else if (label.ends_with("PRIVATE KEY") && passwords.opens_key && !contents.key) {
      if (body.find("Proc-Type:") != std::string_view::npos) {
        throw Error(ErrorKind::malformed,
                    "the key is encrypted in OpenSSL's old way; convert it with openssl pkcs8 -topk8");
      }
      const std::string der = from_base64(body);
      contents.key =
          label.starts_with("ENCRYPTED") ? decrypt_private_key(der, passwords.key) : parse_private_key(der);
    }
  }
  return contents;
}

StoreContents parse_pkcs12(std::string_view bytes, const Passwords& passwords) {
  const unsigned char* cursor = bytes_of(bytes);
  const Owned<PKCS12, PKCS12_free> store{d2i_PKCS12(nullptr, &cursor, size_of(bytes))};
  if (!store) throw Error(ErrorKind::malformed, "it is not a JKS, PKCS12 or PEM store");
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* rest = nullptr;
  if (PKCS12_parse(store.get(), passwords.store.c_str(), &key, &own, &rest) != 1) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) throw wrong_store_password();
    throw Error(ErrorKind::malformed, "the PKCS12 store cannot be opened: {}", openssl_cause());
  }
  StoreContents contents{.key = PrivateKey{key}};
  if (own != nullptr) contents.chain.emplace_back(own);
  while (X509* certificate = sk_X509_shift(rest)) contents.others.emplace_back(certificate);
  sk_X509_free(rest);

  // The format does not say which certificates make up the key's chain.
  const auto issued_last = [&](const Certificate& issuer) {
    return X509_NAME_cmp(X509_get_subject_name(issuer.get()),
                         X509_get_issuer_name(contents.chain.back().get())) == 0;
  };
  while (!contents.chain.empty() && !issued_last(contents.chain.back())) {
    const auto issuer = std::ranges::find_if(contents.others, issued_last);
    if (issuer == contents.others.end()) break;
    contents.chain.push_back(std::move(*issuer));
    contents.others.erase(issuer);
  }
  return contents;
}

}  // namespace

Certificate parse_certificate(std::string_view der) {
  const unsigned char* cursor = bytes_of(der);
  Certificate certificate{d2i_X509(nullptr, &cursor, size_of(der))};
  if (!certificate) throw Error(ErrorKind::malformed, "a certificate is damaged: {}", openssl_cause());
  return certificate;
}

PrivateKey parse_private_key(std::string_view der) {
  const unsigned char* cursor = bytes_of(der);
  PrivateKey key{d2i_AutoPrivateKey(nullptr, &cursor, size_of(der))};
  if (!key) throw Error(ErrorKind::malformed, "a private key is damaged: {}", openssl_cause());
  return key;
}

StoreContents parse_store(std::string_view bytes, const Passwords& passwords) {
  // Java 8 seals PKCS12 stores with RC2, which OpenSSL 3 keeps in this provider.
  [[maybe_unused]] static const OSSL_PROVIDER* const legacy = OSSL_PROVIDER_try_load(nullptr, "legacy", 1);
  ERR_clear_error();
  if (bytes.starts_with("\xfe\xed\xfe\xed")) return parse_jks(bytes, passwords);
  if (bytes.find("-----BEGIN ") != std::string_view::npos) return parse_pem(bytes, passwords);
  return parse_pkcs12(bytes, passwords);
}

}  // namespace twinlog::security
