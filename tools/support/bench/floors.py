"""What a case costs at the least: its codec or its cipher alone, in CPU seconds for a GB of values."""

import ctypes
import re
import time
from pathlib import Path

from harness.process import run

LZ4_BLOCK_BYTES = 1 << 16  # As in Kafka's batches.
REPEATS = 10


def lz4_alone(events: Path) -> float:
    """Unpacking and packing, by the library that Twinlog uses."""
    lz4, data = ctypes.CDLL("liblz4.so.1"), events.read_bytes()
    room = 2 * LZ4_BLOCK_BYTES
    plain, packed = ctypes.create_string_buffer(room), ctypes.create_string_buffer(room)
    blocks = []
    for start in range(0, len(data), LZ4_BLOCK_BYTES):
        block = data[start : start + LZ4_BLOCK_BYTES]
        size = lz4.LZ4_compress_default(block, packed, len(block), room)
        blocks.append(packed.raw[:size])
    began = time.thread_time()
    for block in blocks * REPEATS:
        size = lz4.LZ4_decompress_safe(block, plain, len(block), room)
        if size <= 0 or lz4.LZ4_compress_default(plain, packed, size, room) <= 0:
            raise SystemExit("liblz4 could not unpack and pack a block.")
    return (time.thread_time() - began) / (REPEATS * len(data) / 1e9)


def cipher_alone(stored_share: float) -> float:
    """Decrypting and encrypting TLS records. `stored_share` is the batches' size over the values'."""
    total = 0.0
    for direction in ([], ["-decrypt"]):
        output = run(
            "openssl",
            "speed",
            "-mr",
            "-seconds",
            1,
            "-bytes",
            16384,
            "-aead",
            "-evp",
            "aes-256-gcm",
            *direction,
        )
        [bytes_a_second] = re.findall(r"^\+F:.*:([\d.]+)$", output.stdout, re.MULTILINE)
        total += stored_share * 1e9 / float(bytes_a_second)
    return total
