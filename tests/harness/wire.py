"""A minimal Kafka client that sends exactly what it is told to.

A layout is a list of types: i8 i16 i32 i64 bool uuid str bytes, and [...] for an array. Values are
tuples in the same order; None is null. An array of one type holds plain values, unless it is written
[type,] to make it an array of structures. Flexible versions get empty tagged fields, and lose theirs.
"""

import functools
import io
import re
import socket
import struct

from harness.batches import decode_unsigned, encode_unsigned
from harness.waiting import PATIENCE_S

PRODUCE, FETCH, LIST_OFFSETS, METADATA, API_VERSIONS, INIT_PRODUCER_ID = 0, 1, 2, 3, 18, 22
OFFSET_COMMIT, OFFSET_FETCH, FIND_COORDINATOR = 8, 9, 10
EARLIEST, LATEST = -2, -1

_FIXED = {"i8": ">b", "i16": ">h", "i32": ">i", "i64": ">q", "bool": ">?", "uuid": "16s"}


@functools.cache
def _parse(layout):
    """A structure becomes a tuple of types, and an array a list holding its element's type."""
    open_arrays = [[]]
    for token in re.findall(r"\w+|[][,]", layout):
        if token == "[":
            open_arrays.append([])
        elif token == "]":
            fields = open_arrays.pop()
            open_arrays[-1].append(fields if len(fields) == 1 else [tuple(f for f in fields if f != ",")])
        else:
            open_arrays[-1].append(token)
    return tuple(open_arrays[0])


def _length_format(kind):
    return ">h" if kind == "str" else ">i"


def _encode(kind, value, flexible):
    if isinstance(kind, tuple):
        fields = (_encode(field, item, flexible) for field, item in zip(kind, value, strict=True))
        return b"".join(fields) + (b"\0" if flexible else b"")
    if isinstance(kind, str) and kind in _FIXED:
        return struct.pack(_FIXED[kind], value)
    if isinstance(value, str):
        value = value.encode()
    length = -1 if value is None else len(value)
    prefix = encode_unsigned(length + 1) if flexible else struct.pack(_length_format(kind), length)
    if isinstance(kind, list):
        return prefix + b"".join(_encode(kind[0], item, flexible) for item in value or ())
    return prefix + (value or b"")


def _unpack(format, stream):
    return struct.unpack(format, stream.read(struct.calcsize(format)))[0]


def _skip_tags(stream):
    for _ in range(decode_unsigned(stream)):
        decode_unsigned(stream)
        stream.read(decode_unsigned(stream))


def _decode(kind, stream, flexible):
    if isinstance(kind, tuple):
        fields = tuple(_decode(field, stream, flexible) for field in kind)
        if flexible:
            _skip_tags(stream)
        return fields
    if isinstance(kind, str) and kind in _FIXED:
        return _unpack(_FIXED[kind], stream)
    length = decode_unsigned(stream) - 1 if flexible else _unpack(_length_format(kind), stream)
    if length < 0:
        return None
    if isinstance(kind, list):
        return [_decode(kind[0], stream, flexible) for _ in range(length)]
    return stream.read(length).decode() if kind == "str" else stream.read(length)


def encode(layout, *values, flexible=False):
    return _encode(_parse(layout), values, flexible)


def decode(layout, data, flexible=False):
    """The layout must account for every byte."""
    stream = io.BytesIO(data)
    values = _decode(_parse(layout), stream, flexible)
    assert stream.read() == b"", f"bytes are left over after {values}"
    return values


class Connection:
    """One connection to one broker, in plain text unless it is given an SSLContext."""

    def __init__(self, address, tls=None):
        host, port = address.rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)), timeout=PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self._input = self.socket.makefile("rb")
        self._sent = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._input.close()
        self.socket.close()

    def send(self, api, version, body, flexible=False):
        """Sends an encoded request body, and returns its correlation id."""
        self._sent += 1
        header = encode("i16 i16 i32 str", api, version, self._sent, "harness") + (b"\0" if flexible else b"")
        self.socket.sendall(encode("bytes", header + body))
        return self._sent

    def receive(self, correlation_id, flexible=False):
        """The body of the next response. Raises ConnectionError if the broker hangs up instead."""
        size = int.from_bytes(self._input.read(4))
        stream = io.BytesIO(frame := self._input.read(size))
        if size == 0 or len(frame) < size:
            raise ConnectionError("the broker closed the connection")
        assert _unpack(">i", stream) == correlation_id
        if flexible:
            _skip_tags(stream)
        return stream.read()

    def call(self, api, version, request_layout, request, response_layout, flexible=False):
        sent = self.send(api, version, encode(request_layout, *request, flexible=flexible), flexible)
        return decode(response_layout, self.receive(sent, flexible and api != API_VERSIONS), flexible)

    def metadata(self, topics=None):
        """({node: address}, {topic: {partition: (leader, replicas, in-sync replicas)}}). Creates nothing."""
        layout = "i32 [i32 str i32 str] str i32 [i16 str bool [i16 i32 i32 [i32] [i32]]]"
        _, brokers, _, _, found = self.call(METADATA, 4, "[str] bool", (topics, False), layout)
        return (
            {node: f"{host}:{port}" for node, host, port, _ in brokers},
            {name: {p[1]: p[2:] for p in partitions} for error, name, _, partitions in found if not error},
        )

    def produce(self, topic, partition, batch, transactional_id=None, acks=-1, timeout_ms=1000 * PATIENCE_S):
        """Returns (error code, base offset). `batch` is a Batch or bytes."""
        request = (transactional_id, acks, timeout_ms, [(topic, [(partition, bytes(batch))])])
        layout = "[str [i32 i16 i64 i64 i64]] i32"
        [(_, [answer])], _ = self.call(PRODUCE, 7, "str i16 i32 [str [i32 bytes]]", request, layout)
        return answer[1:3]

    def fetch(self, topic, partition, offset, max_bytes=8 << 20):
        """Returns (error code, high watermark, bytes), reading uncommitted records too."""
        request = (-1, 0, 0, max_bytes, 0, 0, -1, [(topic, [(partition, -1, offset, -1, max_bytes)])], [])
        request_layout = "i32 i32 i32 i32 i8 i32 i32 [str [i32 i32 i64 i64 i32]] [str [i32]]"
        layout = "i32 i16 i32 [str [i32 i16 i64 i64 i64 [i64 i64] bytes]]"
        *_, [(_, [answer])] = self.call(FETCH, 10, request_layout, request, layout)
        return answer[1], answer[2], answer[-1] or b""

    def list_offset(self, topic, partition, timestamp):
        """Returns (error code, offset)."""
        request = (-1, [(topic, [(partition, timestamp)])])
        layout = "[str [i32 i16 i64 i64]]"
        [[(_, [(_, error, _, offset)])]] = self.call(LIST_OFFSETS, 1, "i32 [str [i32 i64]]", request, layout)
        return error, offset

    def coordinator(self, group):
        """The address of the group's coordinator, or None."""
        _, error, _, _, host, port = self.call(
            FIND_COORDINATOR, 1, "str i8", (group, 0), "i32 i16 str i32 str i32"
        )
        return None if error else f"{host}:{port}"

    def commit(self, group, topic, partition, offset, metadata):
        """Commits from outside the group. Returns (error code, None)."""
        request = (group, -1, "", [(topic, [(partition, offset, metadata)])])
        layout = "i32 [str [i32 i16]]"
        _, [(_, [(_, error)])] = self.call(
            OFFSET_COMMIT, 5, "str i32 str [str [i32 i64 str]]", request, layout
        )
        return error, None

    def positions(self, group):
        """Returns (error code, {(topic, partition): offset})."""
        layout = "i32 [str [i32 i64 str i16]] i16"
        _, topics, error = self.call(OFFSET_FETCH, 3, "str [str [i32]]", (group, None), layout)
        answers = [(topic, *answer) for topic, partitions in topics for answer in partitions]
        error = error or next((answer[-1] for answer in answers if answer[-1]), 0)
        return error, {(topic, index): offset for topic, index, offset, *_ in answers if offset >= 0}
