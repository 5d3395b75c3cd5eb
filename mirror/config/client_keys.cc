// The keys of Kafka's Java clients.

#include <array>

#include "mirror/config/keys.h"

namespace twinlog::mirror {
namespace {

using type::text, type::secret, type::boolean, type::list, type::addresses, type::integer, type::at_least,
    type::choice;
using enum Scope;
using enum Effect;

// clang-format off
constexpr auto connections = std::to_array<Key>({
    {"bootstrap.servers", connection, addresses, "", "Where the site's brokers are. Required."},
    {"security.protocol", connection, choice("PLAINTEXT, SSL, SASL_PLAINTEXT, SASL_SSL"), "PLAINTEXT", "Whether to encrypt, and whether to log in."},
    {"ssl.truststore.location", connection, text, "", "The authorities to trust, if not the system's."},
    {"ssl.truststore.password", connection, secret, "", "Opens that store."},
    {"ssl.truststore.type", connection, text, "", "JKS, PKCS12 or PEM."},
    {"ssl.truststore.certificates", connection, text, "", "The authorities, as inline PEM."},
    {"ssl.keystore.location", connection, text, "", "The client's key and certificate."},
    {"ssl.keystore.password", connection, secret, "", "Opens that store."},
    {"ssl.keystore.type", connection, text, "", "JKS, PKCS12 or PEM."},
    {"ssl.keystore.key", connection, secret, "", "The key, as inline PEM."},
    {"ssl.keystore.certificate.chain", connection, text, "", "The certificate and its issuers, as inline PEM."},
    {"ssl.key.password", connection, secret, "", "Opens the key."},
    {"ssl.endpoint.identification.algorithm", connection, text, "", "An empty value switches host name checks off."},
    {"ssl.protocol", connection, text, "", "The newest version of TLS to offer."},
    {"ssl.enabled.protocols", connection, list, "", "The versions of TLS to accept."},
    {"ssl.cipher.suites", connection, list, "", "The cipher suites to accept."},
    {"ssl.engine.factory.class", connection, text, "", "A Java class of your own is an error."},
    {"sasl.mechanism", connection, text, "", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or GSSAPI."},
    {"sasl.jaas.config", connection, secret, "", "The login module and its credentials."},
    {"sasl.kerberos.service.name", connection, text, "", "The brokers' Kerberos service."},
    {"sasl.oauthbearer.token.endpoint.url", connection, secret, "", "Where tokens come from."},
    {"sasl.oauthbearer.client.credentials.client.id", connection, text, "", "The OAuth client, if not in `sasl.jaas.config`."},
    {"sasl.oauthbearer.client.credentials.client.secret", connection, secret, "", "Its secret."},
    {"sasl.oauthbearer.scope", connection, text, "", "The scope to ask for."},
    {"sasl.oauthbearer.header.urlencode", connection, boolean, "", "Encode the client and its secret before sending them."},
    {"sasl.oauthbearer.jwt.retriever.class", connection, text, "", "A Java class of your own is an error."},
    {"sasl.login.callback.handler.class", connection, text, "", "Likewise."},
    {"sasl.client.callback.handler.class", connection, text, "", "Likewise."},
    {"sasl.login.class", connection, text, "", "Likewise."},
    {"sasl.oauthbearer.assertion.*", connection, secret, "", "Twinlog asks for tokens with client credentials only.", missing},
    unneeded_key("ssl.provider", connection, text),
    unneeded_key("ssl.keymanager.algorithm", connection, text),
    unneeded_key("ssl.trustmanager.algorithm", connection, text),
    unneeded_key("ssl.secure.random.implementation", connection, text),
    unneeded_key("sasl.kerberos.kinit.cmd", connection, text),
    unneeded_key("sasl.kerberos.min.time.before.relogin", connection, integer),
    unneeded_key("sasl.kerberos.ticket.renew.*", connection, text),
    unneeded_key("sasl.login.refresh.*", connection, text),
    unneeded_key("sasl.login.retry.*", connection, integer),
    unneeded_key("sasl.login.connect.timeout.ms", connection, integer),
    unneeded_key("sasl.login.read.timeout.ms", connection, integer),
    unneeded_key("sasl.oauthbearer.jwks.*", connection, secret),
    unneeded_key("sasl.oauthbearer.expected.*", connection, text),
    unneeded_key("sasl.oauthbearer.clock.skew.seconds", connection, integer),
    unneeded_key("sasl.oauthbearer.scope.claim.name", connection, text),
    unneeded_key("sasl.oauthbearer.sub.claim.name", connection, text),
    unneeded_key("sasl.oauthbearer.jwt.validator.class", connection, text),
});

constexpr auto clients = std::to_array<Key>({
    {"client.id", client, text, "twinlog", "How brokers name the client in logs and quotas."},
    {"request.timeout.ms", client, at_least(1), "30000", "How long to wait for an answer."},
    {"socket.connection.setup.timeout.ms", client, at_least(1), "10000", "How long to wait for a connection."},
    {"isolation.level", consumer, choice("read_committed, read_uncommitted"), "read_committed", "Whether aborted and open transactions are left out."},
    {"auto.offset.reset", consumer, choice("earliest, latest, none"), "earliest", "Where a link with no stored progress starts."},
    {"fetch.min.bytes", consumer, at_least(0), "", "The least that a fetch waits for."},
    {"fetch.max.wait.ms", consumer, at_least(0), "", "How long it waits."},
    {"fetch.max.bytes", consumer, at_least(0), "", "The size of a fetch, if memory allows."},
    {"max.partition.fetch.bytes", consumer, at_least(0), "", "One partition's share of it."},
    {"client.rack", consumer, text, "", "Fetch from the replica that the source's `replica.selector.class` picks for this rack."},
    {"metadata.max.age.ms", client, integer, "", "How long to stay with that replica before asking again; five minutes unless set."},
    {"compression.type", producer, choice("none, gzip, snappy, lz4, zstd"), "", "Compress anew with this codec. Without it, each batch keeps its own, or has none under `lane = record`."},
    {"batch.size", producer, at_least(0), "", "Under `lane = record`: lowers the 1,000,000 bytes up to which batches and requests are filled."},
    {"transaction.timeout.ms", producer, at_least(1), "60000", "Exactly-once: when the target aborts the transaction of a worker that nobody replaces."},
    {"interceptor.classes", client, list, "", "Twinlog runs no Java interceptors.", missing},
    {"security.providers", client, list, "", "Twinlog loads no Java security providers.", missing},
    unneeded_key("client.dns.lookup", client, text),
    unneeded_key("connections.max.idle.ms", client, integer),
    unneeded_key("default.api.timeout.ms", client, integer),
    unneeded_key("enable.metrics.push", client, boolean),
    unneeded_key("metadata.recovery.*", client, text),
    unneeded_key("metrics.num.samples", client, integer),
    unneeded_key("metrics.recording.level", client, text),
    unneeded_key("metrics.sample.window.ms", client, integer),
    unneeded_key("receive.buffer.bytes", client, at_least(-1)),
    unneeded_key("reconnect.backoff.ms", client, at_least(0)),
    unneeded_key("reconnect.backoff.max.ms", client, at_least(0)),
    unneeded_key("retries", client, integer),
    unneeded_key("retry.backoff.ms", client, at_least(0)),
    unneeded_key("retry.backoff.max.ms", client, integer),
    unneeded_key("send.buffer.bytes", client, at_least(-1)),
    unneeded_key("socket.connection.setup.timeout.max.ms", client, integer),
    unneeded_key("allow.auto.create.topics", consumer, boolean),
    unneeded_key("auto.commit.interval.ms", consumer, integer),
    unneeded_key("check.crcs", consumer, boolean),
    unneeded_key("enable.auto.commit", consumer, boolean),
    unneeded_key("exclude.internal.topics", consumer, boolean),
    unneeded_key("group.instance.id", consumer, text),
    unneeded_key("group.protocol", consumer, text),
    unneeded_key("group.remote.assignor", consumer, text),
    unneeded_key("key.deserializer", consumer, text),
    unneeded_key("value.deserializer", consumer, text),
    unneeded_key("max.poll.interval.ms", consumer, integer),
    unneeded_key("max.poll.records", consumer, integer),
    unneeded_key("partition.assignment.strategy", consumer, list),
    unneeded_key("acks", producer, choice("all, -1, 0, 1")),
    unneeded_key("buffer.memory", producer, integer),
    unneeded_key("compression.*.level", producer, integer),
    unneeded_key("delivery.timeout.ms", producer, integer),
    unneeded_key("enable.idempotence", producer, boolean),
    unneeded_key("key.serializer", producer, text),
    unneeded_key("value.serializer", producer, text),
    unneeded_key("linger.ms", producer, at_least(0)),
    unneeded_key("max.block.ms", producer, integer),
    unneeded_key("max.in.flight.requests.per.connection", producer, integer),
    unneeded_key("max.request.size", producer, integer),
    unneeded_key("metadata.max.idle.ms", producer, integer),
    unneeded_key("partitioner.*", producer, text),
    unneeded_key("transactional.id", producer, text),
});
// clang-format on

constexpr auto client_groups = std::to_array<KeyGroup>({{"Connections", connections}, {"Clients", clients}});

}  // namespace

std::span<const KeyGroup> client_key_groups() { return client_groups; }

}  // namespace twinlog::mirror
