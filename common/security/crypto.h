#pragma once

// OpenSSL's objects and primitives, for sources that link OpenSSL.

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

namespace twinlog::security {

template <auto free>
struct FreeWith {
  void operator()(auto* object) const { free(object); }
};
template <class T, auto free>
using Owned = std::unique_ptr<T, FreeWith<free>>;

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* writable(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
inline std::string_view text_of(const unsigned char* bytes, int size) {
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}
inline int size_of(std::string_view text) { return static_cast<int>(text.size()); }

// The cause of this thread's latest OpenSSL failure. Clears its queue of errors.
std::string openssl_cause();
// All that was written to a memory BIO.
std::string contents_of(BIO* memory);

std::string digest(const EVP_MD* hash, std::string_view data);
std::string hmac(const EVP_MD* hash, std::string_view key, std::string_view data);
std::string pbkdf2(const EVP_MD* hash, std::string_view password, std::string_view salt, int iterations);
std::string random_bytes(std::size_t size);
// Takes a time that tells nothing of either's content.
bool same_secret(std::string_view left, std::string_view right);
// REQUIRES: `mask` is at least as long as `data`.
std::string masked(std::string_view data, std::string_view mask);

std::string to_base64(std::string_view bytes);
// Skips white space. Throws ErrorKind::malformed.
std::string from_base64(std::string_view text);

}  // namespace twinlog::security
