"""The endpoints of AWS, Google, Azure and OAuth servers, played in a network with only loopback."""

import base64
import json
import socket
import socketserver
import ssl
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import wire

GOOGLE_ACCOUNT = "mirror@project.iam.gserviceaccount.com"


def unpadded(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def aws_key(key_id):
    """The id, the secret and the session token, which MskLogins.java derives in the same way."""
    return key_id, f"secret-of-{key_id}", f"token/of+{key_id}==" if key_id.startswith("ASIA") else None


class Call(NamedTuple):
    method: str
    path: str
    fields: dict  # Of the query and the form.
    headers: dict  # By their names in lower case.
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fields = dict(parse_qsl(url.query) + parse_qsl(body.decode()))
        call = Call(self.command, url.path, fields, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.calls.append(call)
        content = self.server.content_for(call)
        text = json.dumps(content) if isinstance(content, dict) else content or '{"error": "access_denied"}'
        self.send_response(200 if content else 403)
        self.send_header("Content-Type", "application/json" if isinstance(content, dict) else "text/plain")
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Metadata-Flavor", "Google")
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass


class _Served:
    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Cloud(_Served, ThreadingHTTPServer):
    """Notes each call. An AWS key is named after its role, or after the endpoint that gave it."""

    def __init__(self, identity=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.life_s, self.container_role = [], 3600, "container"
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if identity else 'http'}://{self.address}"
        parts = [
            {"alg": "RS256"},
            {"sub": "mirror", "iat": int(time.time()), "exp": int(time.time()) + 3600},
            {},
        ]
        self.token = ".".join(
            base64.urlsafe_b64encode(json.dumps(p).encode()).decode().rstrip("=") for p in parts
        )
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def variables(self, folder):
        """Moves every endpoint here, and every file of credentials into the folder."""
        return {
            "AWS_CONFIG_FILE": f"{folder}/config",
            "AWS_SHARED_CREDENTIALS_FILE": f"{folder}/credentials",
            "AWS_CONTAINER_SERVICE_ENDPOINT": self.url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url,
            "AWS_ENDPOINT_URL_STS": self.url,
            "AZURE_AUTHORITY_HOST": f"https://{self.address}",
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": self.url,
            "CLOUDSDK_CONFIG": str(folder),
            "GCE_METADATA_HOST": self.address,
        }

    def take_calls(self):
        calls, self.calls = self.calls, []
        return calls

    def content_for(self, call):
        if call.path.startswith("/latest/"):
            return self._instance_metadata(call)
        if call.path == "/container":
            return self._key(self.container_role)
        if "Action" in call.fields:
            return self._sts(call)
        if call.path.endswith("/.well-known/openid-configuration"):
            tenant = f"{self.url}/{call.path.split('/')[1]}"
            return {
                "token_endpoint": f"{tenant}/oauth2/v2.0/token",
                "authorization_endpoint": f"{tenant}/authorize",
                "issuer": f"{tenant}/v2.0",
            }
        if call.path.endswith("/email"):
            return GOOGLE_ACCOUNT
        if call.path.endswith("/service-accounts/"):
            return {"default": {"email": GOOGLE_ACCOUNT}}
        expiry = {"expires_in": 3600, "expires_on": str(int(time.time()) + 3600)}
        return {"access_token": self.token, "token_type": "Bearer"} | expiry

    def _key(self, name):
        expiry = int(time.time()) + self.life_s
        key_id, secret, token = aws_key(f"ASIA-{name}-{expiry}")
        ends = datetime.fromtimestamp(expiry, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return {"AccessKeyId": key_id, "SecretAccessKey": secret, "Token": token, "Expiration": ends}

    def _instance_metadata(self, call):
        if call.method == "PUT":
            return "x-aws-ec2-metadata-token-ttl-seconds" in call.headers and "session"
        if call.headers.get("x-aws-ec2-metadata-token") != "session":
            return None
        names = {"region": "eu-west-1", "": "instance"}
        return names.get(call.path.rsplit("/", 1)[1]) or self._key("instance")

    def _sts(self, call):
        action, role = call.fields["Action"], call.fields["RoleArn"].rsplit("/", 1)[1]
        if role == "denied" or (action == "AssumeRole" and not self._is_signed(call)):
            return None
        key = self._key(role)
        key["SessionToken"] = key.pop("Token")
        members = "".join(f"<{name}>{value}</{name}>" for name, value in key.items())
        result = f"<{action}Result><Credentials>{members}</Credentials></{action}Result>"
        return f"<{action}Response>{result}</{action}Response>"

    def _is_signed(self, call):
        """Whether botocore computes the same signature."""
        parts = dict(part.split("=") for part in call.headers["authorization"].replace(",", "").split()[1:])
        key_id, _, region, *_ = parts["Credential"].split("/")
        headers = {name: call.headers[name] for name in parts["SignedHeaders"].split(";")}
        request = AWSRequest("POST", self.url + call.path, headers, call.body)
        request.context["timestamp"] = headers["x-amz-date"]
        signer = SigV4Auth(Credentials(*aws_key(key_id)), "sts", region)
        signature = signer.signature(
            signer.string_to_sign(request, signer.canonical_request(request)), request
        )
        return signature == parts["Signature"] and headers.get("x-amz-security-token") == aws_key(key_id)[2]


class _LoginHandler(socketserver.BaseRequestHandler):
    def handle(self):
        handshake, authenticate, unsupported_version, refused = 17, 36, 35, 58
        while size := self.request.recv(4, socket.MSG_WAITALL):
            frame = self.request.recv(int.from_bytes(size), socket.MSG_WAITALL)
            api, version, correlation, name_size = wire.decode("i16 i16 i32 i16", frame[:10])
            if api == wire.API_VERSIONS:
                offers = [(wire.API_VERSIONS, 0, 0), (handshake, 0, 1), (authenticate, 0, 0)]
                body = wire.encode("i16 [i16 i16 i16]", unsupported_version if version else 0, offers)
            elif api == handshake:
                body = wire.encode("i16 [str]", 0, [])
            else:
                self.server.messages.append(wire.decode("bytes", frame[10 + name_size :])[0].decode())
                body = wire.encode("i16 str bytes", refused, "the login is recorded", b"")
            self.request.sendall(wire.encode("bytes", wire.encode("i32", correlation) + body))


class LoginRecorder(_Served, socketserver.ThreadingTCPServer):
    """A broker that notes each login's first message, and refuses it."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _LoginHandler)
        self.messages = []
        self.bootstrap = f"127.0.0.1:{self.server_address[1]}"

    def take_message(self):
        messages, self.messages = self.messages, []
        return messages[0]
