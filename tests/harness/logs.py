"""Source logs with something special in them, made by the broker itself."""

from harness.batches import CONTROL, Batch, Record, now_ms
from harness.waiting import PATIENCE_S, wait_until

# Rolls a segment whenever a record is a second newer than the segment's first, and cleans at once.
EAGERLY_COMPACTED = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0, "segment.ms": 1000}


def compact(site, topic):
    """Has the cleaner go over all that an EAGERLY_COMPACTED topic holds. Appends one record to that end."""
    site.append(topic, Batch.of([Record(b"roll-%d" % site.end_offset(topic), b"", (), _later(site, topic))]))

    def clean():
        keys = [record.key for batch in site.batches(topic) for record in batch.records().values()]
        return len(keys) == len(set(keys))

    wait_until(clean, f"{topic} to be compacted")


def _later(site, topic):
    return max(now_ms(), *(batch.max_timestamp for batch in site.batches(topic))) + 2000


class Transactions:
    """A transactional producer."""

    def __init__(self, site, transactional_id, settings=None):
        self._site = site
        self._producer = site.producer({"transactional.id": transactional_id} | (settings or {}))
        self._producer.init_transactions(PATIENCE_S)

    def begin(self, topic, records, partition=0):
        """Opens a transaction and returns once its records are in the log."""
        self._producer.begin_transaction()
        self._producer.list_topics(topic, PATIENCE_S)
        for key, value, headers, timestamp in records:
            self._producer.produce(topic, value, key, partition, timestamp=timestamp, headers=list(headers))
        assert self._producer.flush(PATIENCE_S) == 0
        self._written = (topic, partition)
        return self

    def commit(self):
        self._end(self._producer.commit_transaction)

    def abort(self):
        self._end(self._producer.abort_transaction)

    def _end(self, request):
        """Returns once the marker is in the log, which Kafka writes after it has answered."""

        def markers():
            return sum(bool(batch.attributes & CONTROL) for batch in self._site.batches(*self._written))

        before = markers()
        request(PATIENCE_S)
        wait_until(lambda: markers() > before, "the transaction's marker")
