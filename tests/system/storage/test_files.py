"""The engine's files: retention, compaction, crashes, damage and a disk that refuses writes."""

import itertools
import random
import resource
import threading

from harness.batches import Batch, Record, now_ms, numbered
from harness.brokers import Engine
from harness.process import kafka_tool, twinlog
from harness.waiting import wait_for_value, wait_until

SEGMENT = 1 << 20
FIRST = f"{0:020}"


def fill(engine, topic, batches, size=100_000):
    records = numbered(batches, size=size)
    for record in records:
        engine.append(topic, [record])
    return records


def segments(engine, topic):
    return sorted(int(file.stem) for file in (engine.data / f"{topic}-0").glob("*.log"))


def test_retention_by_size_and_then_by_time_frees_the_files(engine):
    engine.create_topic("t", config={"segment.bytes": SEGMENT})
    records = fill(engine, "t", 35)
    assert segments(engine, "t") == [0, 10, 20, 30]
    engine.alter_config("t", {"retention.bytes": SEGMENT})
    wait_for_value(lambda: segments(engine, "t"), [20, 30])
    assert engine.records("t") == records[20:]
    engine.alter_config("t", {"retention.ms": 1})
    wait_for_value(lambda: segments(engine, "t"), [35])
    assert (engine.start_offset("t"), engine.append("t", numbered(1))) == (35, 35)


def test_a_deleted_topics_files_go(engine):
    engine.append(engine.create_topic("t"), numbered(1))
    engine.delete_topic("t")
    assert engine.end_offset(engine.create_topic("t")) == 0
    wait_for_value(lambda: [folder.name for folder in engine.data.glob("t-*")], ["t-0"])


def test_a_consumer_reads_a_compacted_topic_to_its_end(engine):
    config = {"cleanup.policy": "compact", "max.compaction.lag.ms": 1, "delete.retention.ms": 0}
    engine.create_topic("t", config=config)
    records = [Record(b"k%d" % (n % 10), b"%d" % n, (), now_ms()) for n in range(1000)]
    engine.produce("t", [*records, Record(b"k9", None)], settings={"compression.type": "lz4"})
    wait_for_value(lambda: engine.read("t"), {n: records[n] for n in range(990, 999)})
    assert engine.end_offset("t") == 1001


def test_kafkas_dump_log_reads_the_files(engine):
    engine.create_topic("t", config={"index.interval.bytes": 100})
    for number, codec in enumerate(["none", "gzip", "snappy", "lz4", "zstd"] * 2):
        engine.append("t", Batch.of([Record(b"k", b"v%d" % number, (), now_ms() + number)], codec))
    engine.stop()
    files = ",".join(str(engine.data / "t-0" / f"{FIRST}.{kind}") for kind in ("log", "index", "timeindex"))
    output = kafka_tool("dump-log", "--print-data-log", "--files", files)
    lines = output.splitlines()
    assert output.count("isvalid: true") == 10
    assert "payload: v9" in output
    assert any(line.startswith("offset: ") for line in lines)
    assert any(line.startswith("timestamp: ") for line in lines)
    assert "ismatch" not in output


def test_every_acknowledged_record_is_there_once_after_kills(engine):
    """An idempotent producer writes through kills that fall while segments roll."""
    engine.create_topic("t", config={"segment.bytes": SEGMENT})
    acknowledged, errors, done = [], [], threading.Event()

    def note(error, message):
        (errors if error else acknowledged).append(error or int(message.key()))

    def write():
        producer = engine.producer({"enable.idempotence": True, "linger.ms": 0, "log_level": 0})
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            producer.produce("t", bytes(5000), b"%d" % number, on_delivery=note)
            while len(producer) > 200 and not done.is_set():
                producer.poll(0.01)
        producer.flush(60)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        for more in random.Random(1).choices(range(1, 600), k=6):
            wanted = len(acknowledged) + more
            wait_until(lambda wanted=wanted: len(acknowledged) >= wanted, "acknowledgements")
            engine.kill()
            engine.start()
    finally:
        done.set()
        writer.join()
    assert errors == []
    assert [int(record.key) for record in engine.records("t")] == list(range(len(acknowledged)))


def test_a_torn_tail_is_cut_and_lost_indexes_return(engine):
    records = fill(engine, engine.create_topic("t"), 5, size=10_000)
    engine.kill()
    folder = engine.data / "t-0"
    (folder / f"{FIRST}.index").unlink()
    with (folder / f"{FIRST}.log").open("ab") as file:
        file.write(bytes(Batch.of(numbered(1, size=500), base_offset=5))[:300])
    engine.start()
    assert engine.log_lines("torn tail of 300 bytes")
    assert engine.records("t") == records
    assert (folder / f"{FIRST}.index").stat().st_size == 4 * 8


def test_damage_is_reported_and_not_served(engine):
    records = fill(engine, engine.create_topic("t"), 5, size=10_000)
    engine.stop()
    file = engine.data / "t-0" / f"{FIRST}.log"
    damaged = file.read_bytes().replace(b"v2...", b"v2..!")
    file.write_bytes(damaged)
    engine.start()
    with engine.connect() as wire:
        assert wire.fetch("t", 0, 0)[2] == damaged[: len(damaged) * 2 // 5]
        assert wire.fetch("t", 0, 2) == (2, -1, b"")
    assert engine.log_lines(str(file), "offsets 2 to 2")
    assert list(engine.read("t", offset=3).values()) == records[3:]
    assert file.read_bytes() == damaged


def test_a_disk_that_refuses_writes_serves_reads_and_recovers(engine):
    records = fill(engine, engine.create_topic("t"), 2)
    unlimited = resource.prlimit(engine.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(engine.pid, resource.RLIMIT_FSIZE, (250_000, unlimited[1]))
    with engine.connect() as wire:
        assert wire.produce("t", 0, Batch.of(records))[0] == 56
        assert engine.records("t") == records
        resource.prlimit(engine.pid, resource.RLIMIT_FSIZE, unlimited)
        assert wire.produce("t", 0, Batch.of(records)) == (0, 2)
    assert engine.records("t") == records * 2


def test_an_offline_partition_keeps_nothing_else_from_starting_and_comes_back(engine):
    records = fill(engine, engine.create_topic("t"), 2)
    engine.commit("g", "t", 1)
    engine.stop()
    folder = engine.data / "__consumer_offsets-0"
    aside = folder.rename(engine.folder / "aside")
    folder.symlink_to(engine.folder / "mounted")
    engine.start()
    assert engine.log_lines("__consumer_offsets-0 is offline")
    assert [batch.count for batch in engine.batches("t")] == [1] * len(records)
    aside.rename(engine.folder / "mounted")
    assert engine.committed("g", "t") == 1


def test_several_directories_share_the_partitions_and_are_locked(tmp_path):
    folders = [tmp_path / "one", tmp_path / "two"]
    with Engine(tmp_path / "engine", {"log.dirs": f"{folders[0]},{folders[1]}"}) as engine:
        engine.append(engine.create_topic("t", 4), numbered(3), 1)
        assert [len(list(folder.glob("t-*"))) for folder in folders] == [2, 2]
        with engine.connect() as wire:
            _, results = wire.call(35, 1, "[str [i32]]", (None,), "i32 [i16 str [str [i32 i64 i64 bool]]]")
        sizes = {path: [(p[0], p[1] > 0) for p in topics[0][1]] for _, path, topics in results}
        assert sizes == {str(folders[0]): [(0, False), (2, False)], str(folders[1]): [(1, True), (3, False)]}

        rival = tmp_path / "rival.properties"
        rival.write_text(f"listeners=PLAINTEXT://127.0.0.1:0\nlog.dirs={folders[1]}\n")
        assert "in use" in twinlog("broker", rival, status=1).stderr
