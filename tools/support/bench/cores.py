"""The engine on all cores beside itself on one, under writes that cost it far more than their sender."""

import os
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.backlog import add_tls_listener
from bench.figures import OURS, PEER
from bench.rig import RECORD_BYTES, Rig, cpu_seconds
from harness.authorities import Certificates
from harness.batches import Batch, Record
from harness.brokers import Engine
from harness.wire import Connection

CASES = {"cores-gzip": "gzip", "cores-tls": "none"}
WRITERS = 6
RECORDS_IN_A_BATCH = 900
SECONDS = 4
# With them, the engine decrypts faster than a sender on the same machine encrypts.
WITHOUT_AES_INSTRUCTIONS = {"OPENSSL_ia32cap": "~0x200000200000000", "OPENSSL_armcap": "0"}
BUSIEST = "% of its CPU time on the busiest thread"


def write(address: str, tls: ssl.SSLContext | None, partition: int, batch: bytes, until: float) -> int:
    records = 0
    with Connection(address, tls) as connection:
        while time.monotonic() < until:
            if connection.produce("load", partition, batch)[0] != 0:
                raise SystemExit("The engine refused a batch.")
            records += RECORDS_IN_A_BATCH
    return records


def threads_cpu_ns(pid: int) -> list[int]:
    return [int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]


def measure(
    rig: Rig, name: str, batch: bytes, certificates: Certificates, cores: set[int]
) -> dict[str, float]:
    engine = Engine(rig.folder / f"engine-{time.time_ns()}")
    engine.command[:0] = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    address, tls = engine.bootstrap, None
    if name == "cores-tls":
        engine.env |= WITHOUT_AES_INSTRUCTIONS
        address = str(add_tls_listener(engine, "A", certificates)["A.bootstrap.servers"])
        tls = ssl.create_default_context(cafile=certificates / "root.crt")
    with engine, ThreadPoolExecutor(WRITERS) as writers:
        engine.create_topic("load", WRITERS)
        began, cpu_s = time.monotonic(), cpu_seconds(engine.pid)
        until = began + SECONDS * rig.scale
        records = sum(writers.map(lambda index: write(address, tls, index, batch, until), range(WRITERS)))
        seconds, threads = time.monotonic() - began, threads_cpu_ns(engine.pid)
        figures = {
            "MB/s": records * RECORD_BYTES / 1e6 / seconds,
            "cores": (cpu_seconds(engine.pid) - cpu_s) / seconds,
            BUSIEST: 100 * max(threads) / sum(threads),
        }
        engine.delete_topic("load")
    return figures


def run(rig: Rig, names: list[str]) -> None:
    """The peer is the engine on one core."""
    certificates, cores = Certificates(rig.folder), os.sched_getaffinity(0)
    events = Path(rig.events[-1]).read_bytes().splitlines()[:RECORDS_IN_A_BATCH]
    for name in names:
        batch = bytes(Batch.of([Record(None, event) for event in events], CASES[name]))
        for _ in range(rig.runs):
            for program, allowed in ((PEER, {min(cores)}), (OURS, cores)):
                rig.figures.add(name, program, measure(rig, name, batch, certificates, allowed))
        rig.figures.judge(f"{name}, cores", [rig.figures.of(name, "cores")], "above", 1)
