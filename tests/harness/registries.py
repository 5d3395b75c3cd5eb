"""Schema registries: franz-go's, which cannot import, and a double with Confluent's rules for import mode."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

from harness.http import Http
from harness.process import Process, free_port, set_up


class _Client:
    """What tests ask of either registry."""

    headers = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def ask(self, method, path, body=None):
        headers = {"Content-Type": "application/json"} | (self.headers or {})
        answer = Http(f"127.0.0.1:{self.port}", headers).send(method, path, body and json.dumps(body))
        return answer.json if answer.status == 200 else None

    def register(self, subject, schema, **members):
        return self.ask(
            "POST", f"/subjects/{quote(subject, safe='')}/versions", {"schema": schema} | members
        )["id"]

    def ids(self, subject, deleted=False):
        listed = self.ask("GET", f"/schemas?deleted={json.dumps(deleted)}&limit=1000")
        return [schema["id"] for schema in listed if schema["subject"] == subject]


class OtherRegistry(_Client, Process):
    def __init__(self, folder):
        self.port = free_port()
        super().__init__(
            [set_up("need_registry"), f"127.0.0.1:{self.port}"], folder / f"registry-{self.port}.log"
        )

    def ready(self):
        try:
            return self.ask("GET", "/subjects") is not None
        except OSError:
            return False


class _Refusal(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        self.server.on_request(self.command, url.path)
        try:
            with self.server.lock:
                status, answer = 200, self.server.answer(self.command, url.path, query, body, self.headers)
        except _Refusal as refusal:
            [code] = refusal.args
            status, answer = int(str(code)[:3]), {"error_code": code, "message": f"error {code}"}
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class ImportingRegistry(_Client, ThreadingHTTPServer):
    """`drops_ids` takes import mode and then chooses ids itself. `on_request` may block."""

    daemon_threads = True

    def __init__(self, first_id=1, page=1000, drops_ids=False, authorization=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.first_id, self.page, self.drops_ids = first_id, page, drops_ids
        self.headers = authorization and {"Authorization": authorization}
        self.lock, self.on_request, self.is_down = threading.Lock(), lambda method, path: None, False
        self.versions, self.imported_into = [], set()
        self.settings = {"mode": {"": "READWRITE"}, "config": {"": "BACKWARD"}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may be killed while it waits."""

    def answer(self, method, path, query, body, headers):
        if self.is_down:
            raise _Refusal(50001)
        if self.headers and headers["Authorization"] != self.headers["Authorization"]:
            raise _Refusal(401)
        kind, name, *rest = [unquote(part) for part in path.split("/")[1:]] + [""]
        if kind in self.settings:
            return self._setting(method, kind, name, query, body)
        shown = [
            each
            for each in self.versions
            if query.get("deleted", "").lower() == "true" or not each["deleted"]
        ]
        if path == "/schemas":
            first = int(query.get("offset", 0))
            page = shown[first : first + min(self.page, int(query["limit"]))]
            return [{key: value for key, value in each.items() if key != "deleted"} for each in page]
        if re.fullmatch(r"/schemas/ids/\d+", path):
            return self._one([each for each in self.versions if each["id"] == int(rest[0])])
        own = [each for each in shown if each["subject"] == name]
        if method == "POST":
            return (
                self._register(name, body)
                if rest[0]
                else self._one([e for e in own if _content(e) == _content(body)])
            )
        found = self._one([each for each in own if rest[1:2] in ([str(each["version"])], ["latest"])])
        found["deleted"] |= method == "DELETE"
        return found

    @staticmethod
    def _one(found):
        if not found:
            raise _Refusal(40403)
        return found[-1]

    def _setting(self, method, kind, subject, query, body):
        values = self.settings[kind]
        if method == "PUT":
            if body.get("mode") == "IMPORT":
                self.imported_into.add(subject)
                if "force" not in query and any(each["subject"] == subject for each in self.versions):
                    raise _Refusal(42205)
            values[subject] = body["mode" if kind == "mode" else "compatibility"]
        if subject not in values:
            raise _Refusal(40408)
        return {
            "mode" if kind == "mode" else "compatibilityLevel": (
                values.pop if method == "DELETE" else values.get
            )(subject)
        }

    def _register(self, subject, body):
        mode = self.settings["mode"].get(subject, self.settings["mode"][""])
        if self.drops_ids:
            mode, body = "READWRITE", body | {"id": None, "version": None}
        if mode != ("IMPORT" if body.get("id") else "READWRITE"):
            raise _Refusal(42205)
        places = {(each["subject"], each["version"]) for each in self.versions}
        if not all((each["subject"], each["version"]) in places for each in body.get("references") or []):
            raise _Refusal(42201)
        same = [each["id"] for each in self.versions if _content(each) == _content(body)]
        highest = max((each["id"] for each in self.versions), default=self.first_id - 1)
        number = body.get("id") or (same[0] if same else highest + 1)
        if any(each["id"] == number and _content(each) != _content(body) for each in self.versions):
            raise _Refusal(42205)
        own = [each for each in self.versions if each["subject"] == subject]
        if not any(each["id"] == number and not each["deleted"] for each in own):
            version = body.get("version") or max((each["version"] for each in own), default=0) + 1
            kind, text, references = _content(body)
            self.versions.append(
                {"subject": subject, "version": version, "id": number, "deleted": False}
                | {"schemaType": kind, "schema": text, "references": references}
            )
        return {"id": number}


def _content(schema):
    return schema.get("schemaType") or "AVRO", schema["schema"], schema.get("references") or []
