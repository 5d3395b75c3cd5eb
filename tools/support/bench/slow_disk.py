"""What a consumer that replays old records from a slow disk costs the engine's other clients."""

import os
import time
from statistics import quantiles

from bench.figures import OURS
from bench.rig import RECORD_BYTES, Rig
from harness.batches import Batch, Record
from harness.brokers import Engine
from harness.process import Process
from harness.slow_disk import SlowDisk

CASE = "slow-disk"
COLD_READ_MS = 200


def round_trips_ms(engine: Engine, seconds: float) -> list[float]:
    """Writes a record and reads it back, every 2 ms. A round trip counts from when it was due."""
    batch = bytes(Batch.of([Record(None, bytes(RECORD_BYTES))]))
    times = []
    with engine.connect() as connection:
        start = time.monotonic()
        for number in range(int(seconds * 500)):
            due = start + number / 500
            time.sleep(max(due - time.monotonic(), 0))
            error, offset = connection.produce("new", 0, batch)
            if error or not connection.fetch("new", 0, offset)[2]:
                raise SystemExit("The engine did not serve a new record.")
            times.append(1000 * (time.monotonic() - due))
    return times


def run(rig: Rig, _cases: list[str]) -> None:
    seconds = max(20 * rig.scale, 2)
    disk = SlowDisk(rig.folder, "old", COLD_READ_MS)
    engine = Engine(rig.folder / "engine")
    with engine:
        engine.create_topic("new")
        engine.create_topic("old")
        old = Batch.of([Record(None, os.urandom(RECORD_BYTES)) for _ in range(100)])
        for _ in range(int(seconds * 60)):  # More than the disk gives in that time.
            engine.append("old", old)
        engine.env |= disk.env
        for _ in range(rig.runs):
            engine.stop()
            engine.start()
            alone = quantiles(round_trips_ms(engine, seconds), n=100)[-1]
            replay = [
                "kcat",
                "-C",
                "-q",
                "-e",
                "-b",
                engine.bootstrap,
                "-t",
                "old",
                "-o",
                "beginning",
                "-f",
                "",
            ]
            with Process(replay, rig.folder / "replay.log") as consumer:
                beside = quantiles(round_trips_ms(engine, seconds), n=100)[-1]
                waited = len(disk.threads_that_waited(engine)) * COLD_READ_MS / 1000
                rig.figures.require(
                    "the replay kept the disk busy", consumer.running and waited > seconds / 2
                )
            figures = {
                "p99 ms alone": alone,
                "p99 ms beside a replay": beside,
                "p99 ms added": beside - alone,
            }
            rig.figures.add(CASE, OURS, figures)
    rig.figures.limit(CASE, "p99 ms added", 5)
