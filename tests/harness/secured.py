"""An Apache Kafka broker with one listener for each kind of security, and the client keys that reach them."""

from harness.authorities import CLIENT_SECRET, KEY_PASSWORD, STORE_PASSWORD
from harness.brokers import Kafka
from harness.process import free_port

PASSWORD = "secret-of-the-user"
SESSION_S = 2
MODULES = "org.apache.kafka.common.security"

# MUTUAL requires a certificate, MISNAMED shows one for another host, and BRIEF ends sessions early.
_LISTENERS = {
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "MISNAMED": "SSL",
    "LOGIN": "SASL_PLAINTEXT",
    "TLSLOGIN": "SASL_SSL",
    "BRIEF": "SASL_SSL",
}


class SecuredKafka(Kafka):
    """`.bootstrap` is plain text. Every principal but "reader" may do anything."""

    def __init__(self, folder, version, certificates, kdc):
        scram = [f"--add-scram=SCRAM-SHA-{bits}=[name=mirror,password={PASSWORD}]" for bits in (256, 512)]
        env = {"KAFKA_OPTS": f"-Djava.security.krb5.conf={kdc.file}"}
        super().__init__(folder, env=env, version=version, format_options=scram)
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in _LISTENERS}
        protocols = _LISTENERS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        self.settings["listeners"] += "".join(f",{name}://{at}" for name, at in self.addresses.items())
        self.settings |= {
            "listener.security.protocol.map": ",".join(":".join(pair) for pair in protocols.items()),
            "num.network.threads": 1,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:mirror;User:brief;User:CN=mirror",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": certificates / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificates / "root.crt",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.misnamed.ssl.keystore.location": certificates / "misnamed.pem",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER,GSSAPI",
            "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,OAUTHBEARER,GSSAPI",
            "sasl.kerberos.service.name": "kafka",
        }
        modules = {
            "plain": f'{MODULES}.plain.PlainLoginModule required user_mirror="{PASSWORD}";',
            "scram-sha-256": f"{MODULES}.scram.ScramLoginModule required;",
            "scram-sha-512": f"{MODULES}.scram.ScramLoginModule required;",
            "oauthbearer": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
            "gssapi": kdc.login_module("kafka/127.0.0.1"),
        }
        for mechanism, module in modules.items():
            for listener in ("login", "tlslogin", "brief"):
                self.settings[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = module
            self.settings[f"listener.name.brief.{mechanism}.connections.max.reauth.ms"] = SESSION_S * 1000


class Keys:
    """Makes client keys. "listener" among them names the listener, and is not written to the file."""

    def __init__(self, certificates, kdc, endpoint):
        self.certificates, self.kdc, self.endpoint = certificates, kdc, endpoint

    def on(self, listener, trust="trust.jks"):
        return {
            "listener": listener,
            "security.protocol": _LISTENERS[listener],
            "ssl.truststore.location": self.certificates / trust,
            "ssl.truststore.password": STORE_PASSWORD if trust.startswith("trust") else None,
        }

    def store(self, name):
        return {
            "ssl.keystore.location": self.certificates / name,
            "ssl.keystore.password": None if name.endswith("pem") else STORE_PASSWORD,
            "ssl.key.password": KEY_PASSWORD if name.endswith("jks") else None,
        }

    def inline(self):
        return {
            "ssl.truststore.location": None,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.certificates": self.certificates.inline("root.crt"),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": self.certificates.inline("sealed.key"),
            "ssl.keystore.certificate.chain": self.certificates.inline("mirror.crt", "issuer.crt"),
            "ssl.key.password": KEY_PASSWORD,
        }

    def password(self, mechanism, password=PASSWORD):
        module = "plain.PlainLoginModule" if mechanism == "PLAIN" else "scram.ScramLoginModule"
        jaas = f'{MODULES}.{module} required \\\n    username="mirror" \\\n    password="{password}";'
        return {"sasl.mechanism": mechanism, "sasl.jaas.config": jaas}

    def oauth(self, endpoint=None, secret=CLIENT_SECRET, trust="root.crt"):
        options = (
            f'clientId="mirror" clientSecret="{secret}" scope="kafka copy" extension_team="copy" '
            f'ssl.truststore.location="{self.certificates / trust}"'
        )
        return {
            "sasl.mechanism": "OAUTHBEARER",
            "sasl.login.callback.handler.class": f"{MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler",
            "sasl.oauthbearer.token.endpoint.url": (endpoint or self.endpoint).url,
            "sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required {options};",
        }

    def kerberos(self, principal="mirror", keytab=None):
        return {
            "sasl.kerberos.service.name": "kafka",
            "sasl.jaas.config": self.kdc.login_module(principal, keytab),
        }


def site_keys(alias, broker, keys):
    """A mirror file's lines for one site."""
    keys = dict(keys)
    if listener := keys.pop("listener", None):
        keys["bootstrap.servers"] = broker.addresses[listener]
    return {f"{alias}.{key}": value for key, value in keys.items()}
