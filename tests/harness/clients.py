"""A producer and a consumer group that run throughout a test, and what they must have seen by its end."""

import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from harness.waiting import PATIENCE_S, wait_until


class Clients:
    """Writes numbers to every partition, without gaps, and reads them in a group.

    On leaving, each number must have been acknowledged, be in the log once and in order, and have been read.
    """

    def __init__(self, site, topic, group="readers", settings=None):
        self._site, self._topic, self._group = site, topic, group
        self._settings = {"log_level": 0, "topic.metadata.refresh.interval.ms": 1000} | (settings or {})
        self._writing, self._reading = threading.Event(), threading.Event()
        self.partitions = len(site.partitions(topic))
        self._sent = Counter()
        self._acknowledged = defaultdict(list)  # The times.
        self._read = defaultdict(set)
        self._errors = []

    def __enter__(self):
        self._writing.set()
        self._reading.set()
        self._threads = ThreadPoolExecutor()
        self._writer, self._reader = self._threads.submit(self._write), self._threads.submit(self._consume)
        return self

    def __exit__(self, failure, *_):
        try:
            self._writing.clear()
            if not failure:
                assert (self._writer.result(), self._errors) == (0, [])
                self._wait_for_reads(self._sent)
        finally:
            self._reading.clear()
            self._threads.shutdown()
        if failure:
            return
        self._reader.result()
        for partition, count in self._sent.items():
            assert [int(record.value) for record in self._site.records(self._topic, partition)] == list(
                range(count)
            )
            assert self._read[partition] == set(range(count))

    def wait_for_progress(self):
        """Until a record that is sent from now on has been read from every partition."""
        self._wait_for_reads({partition: self._sent[partition] + 1 for partition in range(self.partitions)})

    def longest_pause_s(self, since):
        """Between two acknowledgements on one partition, after a time of time.monotonic()."""
        return max(
            later - max(earlier, since)
            for times in self._acknowledged.values()
            for earlier, later in zip(times, times[1:], strict=False)
        )

    def _wait_for_reads(self, counts):
        def are_read():
            assert not self._errors
            return all(len(self._read[partition]) >= count for partition, count in counts.items())

        wait_until(are_read, "the group to read every partition")

    def _write(self):
        def note(error, message):
            if error:
                self._errors.append(error)
            self._acknowledged[message.partition()].append(time.monotonic())

        exact = {"enable.idempotence": True, "message.timeout.ms": 0, "on_delivery": note}
        producer = self._site.producer(exact | self._settings)
        known = 0
        while self._writing.is_set():
            if known < self.partitions:
                known = len(producer.list_topics(self._topic, PATIENCE_S).topics[self._topic].partitions)
            for partition in range(known):
                producer.produce(self._topic, b"%d" % self._sent[partition], partition=partition)
                self._sent[partition] += 1
            producer.poll(0)
            time.sleep(0.02)
        return producer.flush(PATIENCE_S)

    def _consume(self):
        settings = {"enable.auto.commit": True, "auto.commit.interval.ms": 200, "heartbeat.interval.ms": 500}
        with closing(self._site.consumer(self._group, settings | self._settings)) as consumer:
            consumer.subscribe([self._topic])
            while self._reading.is_set():
                for message in consumer.consume(1000, 0.05):
                    if not message.error():
                        self._read[message.partition()].add(int(message.value()))
