"""Steady writes in the background, for tests that disturb a copy while it runs."""

import random
import threading

from harness.batches import CODECS, Batch, numbered


class Traffic:
    """Appends numbered records to each partition in batches of random size and codec, until it is left."""

    def __init__(self, site, topic, partitions=1):
        self._site, self._topic, self._partitions = site, topic, partitions
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._write)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _write(self):
        choices, written = random.Random(1), 0
        while not self._stopping.wait(0.005):
            records = numbered(choices.randint(1, 20), first=written)
            written += len(records)
            batch = Batch.of(records, choices.choice(CODECS))
            self._site.append(self._topic, batch, choices.randrange(self._partitions))
