import json

import pytest

from harness.brokers import Engine
from harness.mirror import Flow
from harness.process import twinlog


class Watched(Flow):
    """A flow whose status a test looks at."""

    def status(self, *arguments):
        return self.command("status", "--from", self.a, "--to", self.b, *arguments)

    def risks(self, *arguments):
        return {risk["kind"]: risk for risk in self.status(*arguments)["risks"]}

    def check(self, *arguments, status):
        done = twinlog("status", self.file, "--check", "--json", *arguments, status=status)
        return json.loads(done.stdout)["verdict"]

    def wait_for_risks(self, *kinds):
        """Waits until the flow has exactly these kinds of risk, each of which must have a cure."""
        seen = {}

        def has_them():
            seen.clear()
            seen.update(self.risks())
            return set(seen) == set(kinds)

        try:
            self.wait_until(has_them, f"the risks {kinds}")
        finally:
            assert set(seen) == set(kinds), seen
        assert all(risk["cure"] for risk in seen.values())
        return seen

    @property
    def state_topic(self):
        return f"mm2-twinlog.{self.a}.internal"

    def third_site(self, site):
        """Adds a site to the file, and returns its alias."""
        c = f"C{self.name}"
        self.settings |= {"clusters": f"{self.a}, {self.b}, {c}", f"{c}.bootstrap.servers": site.bootstrap}
        return c


@pytest.fixture
def between(name, tmp_path, stack):
    return lambda source, target, settings=None: Watched(source, target, name, tmp_path, stack, settings)


@pytest.fixture
def flow(kafka_a, kafka_b, between):
    return between(kafka_a, kafka_b)


@pytest.fixture
def new_engine(stack, tmp_path):
    """Starts a site that the test may stop."""
    return lambda site, settings=None: stack.enter_context(Engine(tmp_path / site, settings))
