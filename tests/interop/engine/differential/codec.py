"""Encodes and decodes any message by the definitions inside Kafka's own client jar, read at run time.

So the engine's declarations are checked against something that does not come from them.
A message is a dict with the definition's field names in snake_case. Missing fields take their defaults,
and fields that the version lacks are left out.
"""

import functools
import io
import json
import re
import struct
import zipfile
from pathlib import Path

from harness.batches import decode_unsigned, encode_unsigned
from harness.process import kafka_tool

_FIXED = {
    "bool": ">?",
    "int8": ">b",
    "int16": ">h",
    "int32": ">i",
    "int64": ">q",
    "float64": ">d",
    "uuid": "16s",
}
_SIZED = {"string": "", "bytes": b"", "records": b""}
NO_UUID = bytes(16)


@functools.cache
def _jar():
    [path] = Path(kafka_tool("classpath").strip()).parent.glob("kafka-clients-*.jar")
    return zipfile.ZipFile(path)


@functools.cache
def definition(name):
    text = _jar().read(f"common/message/{name}.json").decode()
    if name == "TxnOffsetCommitRequest":  # Kafka 4.4 renamed the field.
        text = text.replace("GenerationIdOrMemberEpoch", "GenerationId")
    return json.loads(re.sub(r"^\s*//.*$", "", text, flags=re.MULTILINE))


def api_names():
    """{key: name} of every API that Kafka knows."""
    names = (Path(entry).stem for entry in _jar().namelist() if entry.endswith("Request.json"))
    return {definition(name)["apiKey"]: name.removesuffix("Request") for name in names}


def _covers(versions, version):
    if versions == "none":
        return False
    first, _, last = versions.rstrip("+").partition("-")
    return int(first) <= version and (versions.endswith("+") or version <= int(last or first))


@functools.cache
def _snake_case(name):
    return re.sub(r"(?<=[a-z0-9])([A-Z])", r"_\1", name).lower()


class Codec:
    """For one version of one message, such as Codec("FetchRequest", 12)."""

    def __init__(self, name, version):
        self._whole = definition(name)
        self._version = version
        self._shared = {each["name"]: each["fields"] for each in self._whole.get("commonStructs", ())}
        self.flexible = _covers(self._whole["flexibleVersions"], version)

    def encode(self, message):
        return self._encode_structure(self._whole["fields"], message)

    def decode(self, data):
        stream = io.BytesIO(data)
        message = self._decode_structure(self._whole["fields"], stream)
        assert stream.read() == b"", f"bytes are left over after {message}"
        return message

    def _present(self, fields, tagged):
        return [f for f in fields if _covers(f["versions"], self._version) and ("tag" in f) == tagged]

    def _nullable(self, field):
        return _covers(field.get("nullableVersions", "none"), self._version)

    def _members(self, field, kind):
        return field.get("fields") or self._shared[kind]

    def _default(self, field):
        kind, default = field["type"], str(field.get("default", "")).lower()
        if kind == "bool":
            return default == "true"
        if kind in _FIXED:
            return NO_UUID if kind == "uuid" else int(default or "0", 0)
        return None if default == "null" else _SIZED.get(kind, [])

    def _encode_structure(self, fields, message):
        unknown = message.keys() - {_snake_case(field["name"]) for field in fields}
        assert not unknown, f"{self._whole['name']} has no {unknown}"
        parts = [
            self._encode(field, field["type"], message.get(_snake_case(field["name"]), self._default(field)))
            for field in self._present(fields, tagged=False)
        ]
        return b"".join(parts) + (b"\0" if self.flexible else b"")

    def _encode(self, field, kind, value):
        if kind in _FIXED:
            return struct.pack(_FIXED[kind], value)
        if kind not in _SIZED and not kind.startswith("[]"):
            if value is None:
                return b"\xff"
            mark = b"\1" if kind == field["type"] and self._nullable(field) else b""
            return mark + self._encode_structure(self._members(field, kind), value)
        if value is None and not self._nullable(field):
            value = _SIZED.get(kind, [])
        if isinstance(value, str):
            value = value.encode()
        length = -1 if value is None else len(value)
        width = ">h" if kind == "string" else ">i"
        prefix = encode_unsigned(length + 1) if self.flexible else struct.pack(width, length)
        if kind in _SIZED:
            return prefix + (value or b"")
        return prefix + b"".join(self._encode(field, kind[2:], item) for item in value or ())

    def _decode_structure(self, fields, stream):
        message = {
            _snake_case(field["name"]): self._decode(field, field["type"], stream)
            for field in self._present(fields, tagged=False)
        }
        for _ in range(decode_unsigned(stream) if self.flexible else 0):
            tag, inside = decode_unsigned(stream), io.BytesIO(stream.read(decode_unsigned(stream)))
            [field] = [field for field in self._present(fields, tagged=True) if int(field["tag"]) == tag]
            message[_snake_case(field["name"])] = self._decode(field, field["type"], inside)
        return message

    def _decode(self, field, kind, stream):
        if kind in _FIXED:
            return _unpack(_FIXED[kind], stream)
        if kind not in _SIZED and not kind.startswith("[]"):
            if kind == field["type"] and self._nullable(field) and _unpack(">b", stream) < 0:
                return None
            return self._decode_structure(self._members(field, kind), stream)
        width = ">h" if kind == "string" else ">i"
        length = decode_unsigned(stream) - 1 if self.flexible else _unpack(width, stream)
        if length < 0:
            assert self._nullable(field), f"{field['name']} may not be null in version {self._version}"
            return None
        if kind in _SIZED:
            return stream.read(length).decode() if kind == "string" else stream.read(length)
        return [self._decode(field, kind[2:], stream) for _ in range(length)]


def _unpack(layout, stream):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))[0]
