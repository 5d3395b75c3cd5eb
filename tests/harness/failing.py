"""A flow that a test fails over and back."""

from harness.batches import numbered
from harness.mirror import Flow
from harness.waiting import wait_until

SHORT_SESSION = {"B.session.timeout.ms": 6000, "A.session.timeout.ms": 6000}


class Failing(Flow):
    """A flow with the commands that fail it over and back."""

    def options(self, home=False):
        source, target = (self.b, self.a) if home else (self.a, self.b)
        return ["--from", source, "--to", target, "--yes"]

    def fail_over(self, *arguments):
        return self.command("failover", *self.options(), "--quiet-for", "0.5", *arguments)

    def fail_back(self, *arguments):
        return self.command("failback", *self.options(home=True), "--quiet-for", "0.5", *arguments)

    def reverse(self, *arguments):
        return self.command("reverse", *self.options(home=True), *arguments)

    def home(self, topic):
        """The name on the source of what applications write to `topic` on the target."""
        return topic if self.remote(topic) == topic else f"{self.b}.{topic}"

    def link(self, topic, partition=0):
        links = self.command("status", "--from", self.a, "--topics", topic)["links"]
        return next((link for link in links if link["partition"] == partition), {})

    def wait_for_stored_progress(self, topic):
        def is_stored():
            return self.link(topic).get("next_offset") == self.source.end_offset(topic)

        self.wait_until(is_stored, "the progress to be stored")

    def wait_for_checkpoint(self, group):
        def is_current():
            groups = self.command("status", "--from", self.a, "--groups", group)["groups"]
            return [group["state"] for group in groups] == ["current"]

        self.wait_until(is_current, f"a checkpoint of {group}")

    def copying(self, settings=None, suffix="topic", records=None, **options):
        """Returns a new topic whose records have been copied. Starts the mirror if need be."""
        topic = self.topic(suffix, **options)
        self.source.append(topic, records or numbered(10))
        if not self.mirror:
            self.start(settings)
        self.wait_for_stored_progress(topic)
        return topic

    def local(self, topic):
        """The topic that applications write to on the target in place of this one."""
        return topic if topic in self.target.topics() else self.target.create_topic(topic)

    def risks(self, kind):
        return [risk for risk in self.command("status")["risks"] if risk["kind"] == kind]

    def wait_for_risk(self, kind):
        return wait_until(lambda: self.risks(kind), f"the risk {kind}")

    def history(self):
        return [(row["command"], row["result"]) for row in self.command("history")["history"]]

    def assert_verifies(self):
        report = self.command("verify")
        assert report["differences"] == []
        assert sum(link["identical"] for link in report["links"]) > 0
        return report
