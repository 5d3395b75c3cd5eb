"""A client of a process's HTTP port."""

import http.client
import json
from typing import NamedTuple
from urllib.parse import urlencode

from harness.waiting import PATIENCE_S


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Http:
    def __init__(self, address, headers=None, tls=None):
        self.address, self.headers, self._tls = address, headers or {}, tls

    def with_headers(self, headers):
        return Http(self.address, self.headers | headers, self._tls)

    def with_token(self, token):
        return self.with_headers({"Authorization": f"Bearer {token}"})

    def send(self, method, path, body=None):
        if self._tls:
            connection = http.client.HTTPSConnection(self.address, timeout=PATIENCE_S, context=self._tls)
        else:
            connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        try:
            content_type = {"Content-Type": "application/json"} if body else {}
            connection.request(method, path, body, content_type | self.headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **query):
        return self.send("GET", f"{path}?{urlencode(query)}")

    def post(self, path, **members):
        return self.send("POST", path, json.dumps(members))

    def status(self, path):
        """None while nothing listens."""
        try:
            return self.get(path).status
        except ConnectionError:
            return None

    def metric(self, name, **labels):
        """The values of the series that have these labels."""
        try:
            lines = self.get("/metrics").text.splitlines()
        except ConnectionError:
            return []
        words = [name + "{", *(f'{key}="{value}"' for key, value in labels.items())]
        return [float(line.split()[-1]) for line in lines if all(word in line for word in words)]
