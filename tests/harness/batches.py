"""Record batches (magic 2), built and taken apart byte by byte."""

import gzip
import io
import struct
import time
from dataclasses import astuple, dataclass, field
from typing import NamedTuple

import cramjam
from crc32c import crc32c

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
LOG_APPEND_TIME, TRANSACTIONAL, CONTROL, DELETE_HORIZON = 0x08, 0x10, 0x20, 0x40

_FRONT = struct.Struct(">qiibI")  # Base offset, length, leader epoch, magic, CRC.
_CHECKED = struct.Struct(">hiqqqhii")  # The rest of the header, where the CRC begins.
_LENGTH_END = 12
_XERIAL_MAGIC = b"\x82SNAPPY\0"


def now_ms():
    return int(time.time() * 1000)


class Record(NamedTuple):
    """What the mirror must keep. A timestamp of None means now."""

    key: bytes | None = None
    value: bytes | None = None
    headers: tuple = ()  # Of (str, bytes | None).
    timestamp: int | None = None


def numbered(count, first=0, size=0):
    """Records whose keys and values tell their number; values are padded to `size` bytes."""
    time_ms = now_ms()
    return [
        Record(b"k%d" % n, (b"v%d" % n).ljust(size, b"."), (), time_ms) for n in range(first, first + count)
    ]


def encode_unsigned(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def decode_unsigned(stream):
    number = shift = 0
    while True:
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number


def _signed(number):
    return encode_unsigned((number << 1) ^ (number >> 63))


def _read_signed(stream):
    number = decode_unsigned(stream)
    return (number >> 1) ^ -(number & 1)


def _sized(data):
    return _signed(-1) if data is None else _signed(len(data)) + data


def _read_sized(stream):
    size = _read_signed(stream)
    return None if size < 0 else stream.read(size)


def compress(codec, data):
    if codec == "none":
        return data
    if codec == "gzip":
        return gzip.compress(data, mtime=0)
    if codec == "snappy":
        return bytes(cramjam.snappy.compress_raw(data))
    if codec == "lz4":
        compressor = cramjam.lz4.Compressor(block_linked=False)  # Kafka reads only independent blocks.
        compressor.compress(data)
        return bytes(compressor.finish())
    return bytes(cramjam.zstd.compress(data))


def decompress(codec, data):
    if codec == "none":
        return data
    if codec != "snappy":
        return bytes(getattr(cramjam, codec).decompress(data))
    if not data.startswith(_XERIAL_MAGIC):
        return bytes(cramjam.snappy.decompress_raw(data))
    stream, blocks = io.BytesIO(data[16:]), []
    while size := stream.read(4):
        blocks.append(bytes(cramjam.snappy.decompress_raw(stream.read(int.from_bytes(size)))))
    return b"".join(blocks)


@dataclass
class Batch:
    """A header's fields and the payload. Change any with dataclasses.replace; bytes() sets length and CRC."""

    attributes: int = 0
    last_offset_delta: int = 0
    base_timestamp: int = -1
    max_timestamp: int = -1
    producer_id: int = -1
    producer_epoch: int = -1
    base_sequence: int = -1
    count: int = 0
    payload: bytes = field(default=b"", repr=False)
    base_offset: int = 0
    leader_epoch: int = -1
    magic: int = 2

    @classmethod
    def of(cls, records, codec="none", flags=0, deltas=None, **fields):
        """`deltas` gives the records' offset deltas, for a batch with gaps."""
        deltas = deltas or range(len(records))
        times = [now_ms() if record.timestamp is None else record.timestamp for record in records]
        encoded = []
        for record, delta, time_ms in zip(records, deltas, times, strict=True):
            body = b"\0" + _signed(time_ms - times[0]) + _signed(delta)
            body += _sized(record.key) + _sized(record.value) + _signed(len(record.headers))
            body += b"".join(_sized(name.encode()) + _sized(value) for name, value in record.headers)
            encoded.append(_sized(body))
        derived = {
            "attributes": CODECS.index(codec) | flags,
            "last_offset_delta": deltas[-1],
            "base_timestamp": times[0],
            "max_timestamp": max(times),
            "count": len(records),
            "payload": compress(codec, b"".join(encoded)),
        }
        return cls(**derived | fields)

    def __bytes__(self):
        checked = _CHECKED.pack(*astuple(self)[:8]) + self.payload
        length = _FRONT.size - _LENGTH_END + len(checked)
        return _FRONT.pack(self.base_offset, length, self.leader_epoch, self.magic, crc32c(checked)) + checked

    @property
    def codec(self):
        return CODECS[self.attributes & 0x07]

    @property
    def end_offset(self):
        return self.base_offset + self.last_offset_delta + 1

    def records(self):
        """{offset: Record}, with the timestamps that a consumer would report."""
        stream, records = io.BytesIO(decompress(self.codec, self.payload)), {}
        for _ in range(self.count):
            _read_signed(stream)
            stream.read(1)
            timestamp = self.base_timestamp + _read_signed(stream)
            offset = self.base_offset + _read_signed(stream)
            key, value = _read_sized(stream), _read_sized(stream)
            headers = [
                (_read_sized(stream).decode(), _read_sized(stream)) for _ in range(_read_signed(stream))
            ]
            if self.attributes & LOG_APPEND_TIME:
                timestamp = self.max_timestamp
            records[offset] = Record(key, value, tuple(headers), timestamp)
        return records


def parse_batches(data):
    """The whole batches at the start of `data`, each checked against its CRC."""
    batches, start = [], 0
    while start + _FRONT.size <= len(data):
        base_offset, length, leader_epoch, magic, crc = _FRONT.unpack_from(data, start)
        end = start + _LENGTH_END + length
        if end > len(data):
            break
        checked = data[start + _FRONT.size : end]
        assert (magic, crc) == (2, crc32c(checked)), f"damaged batch at offset {base_offset}"
        batches.append(
            Batch(*_CHECKED.unpack_from(checked), checked[_CHECKED.size :], base_offset, leader_epoch)
        )
        start = end
    return batches
