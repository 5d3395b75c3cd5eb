"""What a worker's metrics cost with very many partitions, and its threads with many sites."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

from bench.figures import OURS
from bench.rig import Rig, cpu_seconds, peak_resident_mb
from harness.batches import numbered
from harness.brokers import Engine
from harness.mirror import Mirror, with_metrics
from harness.process import run, write_properties
from workspace import say

PARTITIONS, PARTITIONS_OF_A_TOPIC = 50_000, 500
SITES = 20


def scrape(mirror: Mirror) -> dict[str, float]:
    Path(f"/proc/{mirror.pid}/clear_refs").write_text("5")  # Lowers the peak to the present size.
    resident_mb, cpu_s = peak_resident_mb(mirror.pid), cpu_seconds(mirror.pid)
    address = f"http://{mirror.http.address}/metrics"
    options = ["--fail", "--silent", "--noproxy", "*", "--output", "/dev/null"]
    seconds, size = run(
        "curl", *options, "--write-out", "%{time_total} %{size_download}", address
    ).stdout.split()
    return {
        "s for a scrape": float(seconds),
        "CPU-s meanwhile": cpu_seconds(mirror.pid) - cpu_s,
        "MB sent": int(size) / 1e6,
        "MB of memory added": peak_resident_mb(mirror.pid) - resident_mb,
    }


def count_copying(mirror: Mirror) -> float:
    time.sleep(2)
    return float(sum(mirror.metric("twinlog_link_state", state="copying")))


def run_partitions(rig: Rig, _: list[str]) -> None:
    with Engine(rig.folder / "a") as source, Engine(rig.folder / "b") as target, ExitStack() as stack:
        flow, count = (
            rig.flow(source, target, stack),
            max(int(PARTITIONS * rig.scale) // PARTITIONS_OF_A_TOPIC, 1),
        )
        links = count * PARTITIONS_OF_A_TOPIC
        say(f"Creating {links:,} partitions")
        source.create_large_topics(
            [f"{flow.name}-{number}" for number in range(count)], PARTITIONS_OF_A_TOPIC
        )
        for name, by_topic in (("many-partitions", False), ("many-partitions, by topic", True)):
            mirror = flow.start(with_metrics() | {"http.metrics.by.topic": by_topic})
            mirror.wait_until(lambda worker=mirror: count_copying(worker) >= links, "every link", 600)
            for _run in range(rig.runs):
                rig.figures.add(name, OURS, scrape(mirror))
            mirror.kill()
            rig.figures.judge(f"{name}, s", [rig.figures.of(name, "s for a scrape")], "below", 0.2)
        source.kill()
        target.kill()


def run_sites(rig: Rig, _: list[str]) -> None:
    with ExitStack() as stack:
        sites = {
            f"S{number}": stack.enter_context(Engine(rig.folder / f"site-{number}"))
            for number in range(SITES)
        }
        first, *others = sites
        sites[first].append(sites[first].create_topic("orders"), numbered(1))
        settings: dict[str, object] = {"clusters": ",".join(sites), "replication.factor": 1}
        for alias, site in sites.items():
            settings[f"{alias}.bootstrap.servers"] = site.bootstrap.replace("127.0.0.1", "localhost")
        settings |= {f"{first}->{alias}.enabled": True for alias in others}
        mirror = stack.enter_context(Mirror(write_properties(rig.folder / "sites.properties", settings)))
        for alias in others:
            mirror.wait_until(lambda site=sites[alias]: site.end_offset(f"{first}.orders") == 1, alias)
        for _run in range(rig.runs):
            time.sleep(2)
            threads = len(list(Path(f"/proc/{mirror.pid}/task").iterdir()))
            rig.figures.add("many-sites", OURS, {"threads": threads, "peak MB": peak_resident_mb(mirror.pid)})
    rig.figures.limit("many-sites", "threads", 10 + 2 * len(os.sched_getaffinity(0)))
