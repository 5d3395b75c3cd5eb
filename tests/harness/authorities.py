"""Those whom the tests' brokers and mirrors rely on: a certificate authority, a token endpoint and a KDC."""

import base64
import json
import os
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from harness.process import Process, free_port, run

STORE_PASSWORD = "secret-of-the-store"
KEY_PASSWORD = "secret-of-the-key"
CLIENT_SECRET = "secret-of+the/client"
REALM = "TWINLOG.TEST"


class Certificates:
    """A root, an issuer below it, and the identities that it signed, as PEM and as stores made by keytool."""

    def __init__(self, folder):
        self.folder = folder
        authority = "basicConstraints=critical,CA:true"
        self._issue("root", None, authority)
        self._issue("issuer", "root", authority)
        self._issue("broker", "issuer", "subjectAltName=IP:127.0.0.1")
        self._issue("wildcard", "issuer", "subjectAltName=DNS:*.kafka.test")
        self._issue("misnamed", "issuer", "subjectAltName=DNS:elsewhere.test")
        self._issue("mirror", "issuer", "extendedKeyUsage=clientAuth", key="rsa:2048")
        self._issue("stranger", None, "extendedKeyUsage=clientAuth")

        sealed = ["-passout", f"pass:{KEY_PASSWORD}"]
        run("openssl", "pkcs8", "-topk8", "-in", self / "mirror.key", "-out", self / "sealed.key", *sealed)
        run(
            "openssl",
            "pkcs12",
            "-export",
            "-name",
            "mirror",
            "-in",
            self / "mirror.pem",
            "-out",
            self / "seed",
            *sealed,
        )
        copy = [
            "-importkeystore",
            "-srckeystore",
            self / "seed",
            "-srcstorepass",
            KEY_PASSWORD,
            "-alias",
            "mirror",
        ]
        same_password = ["-destkeypass", STORE_PASSWORD]
        self._keytool("keys.jks", "JKS", *copy, "-destkeypass", KEY_PASSWORD)
        self._keytool("keys.p12", "PKCS12", *copy, *same_password)
        self._keytool("keys-of-java-8.p12", "PKCS12", "-J-Dkeystore.pkcs12.legacy", *copy, *same_password)
        self._keytool("trust.jks", "JKS", "-importcert", "-file", self / "root.crt")
        self._keytool("trust.p12", "PKCS12", "-importcert", "-file", self / "root.crt")

    def __truediv__(self, name):
        return self.folder / name

    def inline(self, *names):
        """The files' text as a value that is continued over several lines."""
        return " \\\n  ".join(line for name in names for line in (self / name).read_text().splitlines())

    def _issue(self, name, issuer, extension, key="ec"):
        """NAME.pem holds the key, the certificate and that of its issuer."""
        curve = ["-pkeyopt", "ec_paramgen_curve:P-256"] if key == "ec" else []
        signer = ["-CA", self / f"{issuer}.crt", "-CAkey", self / f"{issuer}.key"] if issuer else []
        files = [self / f"{name}.key", self / f"{name}.crt"]
        request = [
            "-config",
            os.devnull,
            "-subj",
            f"/CN={name}",
            "-addext",
            extension,
            "-newkey",
            key,
            *curve,
        ]
        run("openssl", "req", "-x509", "-noenc", *request, *signer, "-keyout", files[0], "-out", files[1])
        files += [self / f"{issuer}.crt"] if issuer else []
        (self / f"{name}.pem").write_text("".join(file.read_text() for file in files))

    def _keytool(self, name, kind, *arguments):
        store = ["-keystore", self / name, "-storepass", STORE_PASSWORD]
        kind_option = "-deststoretype" if "-importkeystore" in arguments else "-storetype"
        run("keytool", "-J-XX:TieredStopAtLevel=1", *arguments, *store, kind_option, kind, "-noprompt")


class _TokenHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        credentials = base64.b64encode(f"mirror:{CLIENT_SECRET}".encode()).decode()
        wanted = {"grant_type": ["client_credentials"], "scope": ["kafka copy"]}
        granted = self.headers["Authorization"] == f"Basic {credentials}" and form == wanted
        body = json.dumps({"access_token": self.server.issue()} if granted else {"error": "invalid_client"})
        self.send_response(200 if granted else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class TokenEndpoint(ThreadingHTTPServer):
    """Grants unsigned tokens, which Kafka's default validator accepts until they expire."""

    def __init__(self, identity=None, life_s=3600):
        super().__init__(("127.0.0.1", 0), _TokenHandler)
        self.life_s = life_s
        self.issued = []
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self.server_port}/token"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def issue(self):
        parts = [{"alg": "none"}, {"sub": "mirror", "exp": round(time.time() + self.life_s, 3)}]
        encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
        self.issued.append(".".join([*encoded, ""]))
        return self.issued[-1]


class Kdc(Process):
    """MIT Kerberos on a loopback port. `.env` points a process at it and its own ticket cache."""

    SHORT_LIFE_S = 6

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.file = folder / "krb5.conf"
        self.file.write_text(f"""
[libdefaults]
  default_realm = {REALM}
  dns_canonicalize_hostname = false
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
  udp_preference_limit = 1
[realms]
  {REALM} = {{
    kdc = 127.0.0.1:{self.port}
    kdc_listen = 127.0.0.1:{self.port}
    kdc_tcp_listen = 127.0.0.1:{self.port}
    database_name = {folder}/principals
    key_stash_file = {folder}/stash
  }}
""")
        env = {
            "KRB5_CONFIG": str(self.file),
            "KRB5_KDC_PROFILE": str(self.file),
            "KRB5CCNAME": f"{folder}/tickets",
        }
        super().__init__(["/usr/sbin/krb5kdc", "-n"], folder / "kdc.log", env)
        run("/usr/sbin/kdb5_util", "create", "-s", "-P", "master", env=env)
        principals = {
            "kafka/127.0.0.1": "1d",
            "mirror": "1d",
            "reader": "1d",
            "brief": f"{self.SHORT_LIFE_S}s",
        }
        commands = "".join(
            f"addprinc -randkey -maxlife {life} {principal}\nktadd -k {self.keytab(principal)} {principal}\n"
            for principal, life in principals.items()
        )
        run("/usr/sbin/kadmin.local", input=commands, env=env)

    def keytab(self, principal):
        return self.folder / f"{principal.split('/')[0]}.keytab"

    def login_module(self, principal, keytab=None):
        return (
            "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true "
            f'keyTab="{keytab or self.keytab(principal)}" principal="{principal}@{REALM}";'
        )

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
