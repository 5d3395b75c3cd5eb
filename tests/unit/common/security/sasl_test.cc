#include "common/security/sasl.h"

#include <gmock/gmock.h>
#include <openssl/evp.h>

#include "common/security/crypto.h"

namespace twinlog::security {
namespace {

using namespace std::string_literals;

std::unique_ptr<SaslServer> server_for(Mechanism mechanism, const std::string& known) {
  if (mechanism == Mechanism::plain) {
    return make_plain_server(
        [known](const std::string& user) { return user == known ? std::optional{"right"s} : std::nullopt; });
  }
  return make_scram_server(mechanism, [=](const std::string& user) {
    return user == known ? std::optional{make_scram_credential(mechanism, "right")} : std::nullopt;
  });
}

// The user that the server admits, or why it does not.
std::string log_in(Mechanism mechanism, const std::string& user, const std::string& password) {
  const auto server = server_for(mechanism, "a,b=c");
  const auto client = mechanism == Mechanism::plain ? make_plain_client(user, password)
                                                    : make_scram_client(mechanism, user, password);
  try {
    std::string challenge;
    while (const auto message = client->step(challenge)) challenge = server->step(*message);
    return server->user().value();
  } catch (const Error& error) {
    if (!error.is(ErrorKind::login)) throw;
    EXPECT_FALSE(server->user());
    return error.what();
  }
}

TEST(Sasl, AdmitsOnlyTheRightPasswordAndHidesWhichUsersExist) {
  for (const Mechanism mechanism : {Mechanism::plain, Mechanism::scram_sha_256, Mechanism::scram_sha_512}) {
    EXPECT_EQ(log_in(mechanism, "a,b=c", "right"), "a,b=c");
    const std::string refusal = log_in(mechanism, "a,b=c", "wrong");
    EXPECT_THAT(refusal, testing::StartsWith("Authentication failed"));
    EXPECT_EQ(log_in(mechanism, "nobody", "right"), refusal);
    EXPECT_EQ(log_in(mechanism, "nobody", ""), refusal);
  }
}

TEST(Sasl, ServersRefuseMalformedMessages) {
  for (const std::string& message : {""s, "ann"s, "other\0ann\0right"s, "\0ann\0right\0"s}) {
    EXPECT_THAT([&] { server_for(Mechanism::plain, "ann")->step(message); }, throws(ErrorKind::login));
  }
  for (const char* message :
       {"", "n,,", "p=tls,,n=ann,r=x", "n,a=other,n=ann,r=x", "n,,n=a=,r=x", "n,,n=ann"}) {
    EXPECT_THAT([&] { server_for(Mechanism::scram_sha_256, "ann")->step(message); }, throws(ErrorKind::login))
        << message;
  }
}

TEST(Scram, AProofFromAnotherLoginIsRefused) {
  ScramCredential credential = make_scram_credential(Mechanism::scram_sha_256, "right");
  const auto first = make_scram_server(Mechanism::scram_sha_256, [&](auto&) { return credential; });
  const auto second = make_scram_server(Mechanism::scram_sha_256, [&](auto&) { return credential; });
  const auto client = make_scram_client(Mechanism::scram_sha_256, "ann", "right");
  const std::string opening = *client->step("");
  const std::string proof = *client->step(first->step(opening));
  second->step(opening);
  EXPECT_THAT([&] { second->step(proof); }, throws(ErrorKind::login));
}

TEST(Scram, TheServerAcceptsADoubledClientNonce) {
  ScramCredential credential = make_scram_credential(Mechanism::scram_sha_256, "right");
  const auto server = make_scram_server(Mechanism::scram_sha_256, [&](auto&) { return credential; }, "S");
  const std::string challenge = server->step("n,,n=ann,r=C");

  std::string salted(32, '\0');
  PKCS5_PBKDF2_HMAC("right", 5, bytes_of(credential.salt), size_of(credential.salt), credential.iterations,
                    EVP_sha256(), 32, writable(salted));
  const std::string signature =
      hmac(EVP_sha256(), credential.stored_key, "n=ann,r=C," + challenge + ",c=biws,r=CCS");
  server->step("c=biws,r=CCS,p=" + to_base64(masked(hmac(EVP_sha256(), salted, "Client Key"), signature)));
  EXPECT_EQ(server->user(), "ann");
}

TEST(Scram, TheClientDistrustsAServerThatCannotProveItself) {
  const auto after_opening = [] {
    auto client = make_scram_client(Mechanism::scram_sha_512, "ann", "right", "C");
    client->step("");
    return client;
  };
  EXPECT_THAT([&] { after_opening()->step("r=XS,s=c2FsdA==,i=4096"); }, throws(ErrorKind::login));
  EXPECT_THAT([&] { after_opening()->step("r=CS,s=c2FsdA==,i=1"); }, throws(ErrorKind::login));
  EXPECT_THAT([&] { after_opening()->step("r=CS,s=c2FsdA==,i=2000000000"); }, throws(ErrorKind::login));
  const auto client = after_opening();
  client->step("r=CS,s=c2FsdA==,i=4096");
  EXPECT_THAT([&] { client->step("v=c2FsdA=="); }, throws(ErrorKind::login));
}

}  // namespace
}  // namespace twinlog::security
