"""A run's outcome as text."""

from collections import Counter
from dataclasses import dataclass, field

from torture.checker import Flaw
from torture.plan import Kind
from torture.verdict import Verdict

_SIZES = ("committed", "withheld", "copied", "positions")
_EXAMPLES = 3


@dataclass(frozen=True)
class Outcome:
    injected: Counter[Kind]
    verdicts: list[Verdict]
    failures: list[str]  # Whatever else went wrong: a crash, a copy that did not drain.
    counts: dict[str, int] = field(default_factory=dict)  # Of a run with switches, which has no verdicts.

    @property
    def passed(self) -> bool:
        return not self.failures and not any(verdict.violations for verdict in self.verdicts)


def _count(verdict: Verdict, flaw: Flaw) -> str:
    count = len(verdict.findings.get(flaw, ()))
    return f"({count})" if verdict.terms.tolerates(flaw) else str(count)


def _table(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([title.ljust(first), *map(str.rjust, cells, widths)]) for title, *cells in rows]


def summary(outcome: Outcome) -> str:
    faults = [[kind.title, str(outcome.injected[kind])] for kind in Kind if kind in outcome.injected]
    verdicts = outcome.verdicts
    counts = [
        ["Topic", *(verdict.topic.name for verdict in verdicts)],
        *([size, *(str(verdict.sizes[size]) for verdict in verdicts)] for size in _SIZES),
        *([flaw, *(_count(verdict, flaw) for verdict in verdicts)] for flaw in Flaw),
    ]
    if outcome.counts:
        counts = [[name, str(count)] for name, count in outcome.counts.items()]
    violations = [
        f"VIOLATION: {flaw}: {verdict.topic.name} {case}"
        for verdict in verdicts
        for flaw in verdict.violations
        for case in verdict.findings[flaw][:_EXAMPLES]
    ]
    return "\n".join(
        [
            *_table([["Fault", "Times"], *faults]),
            "",
            *_table(counts),
            "Counts in brackets are allowed by the guarantees.",
            "",
            *violations,
            *(f"FAILURE: {failure}" for failure in outcome.failures),
            "Passed" if outcome.passed else "Failed",
        ]
    )


def every_finding(outcome: Outcome) -> str:
    return "".join(
        f"{flaw}: {verdict.topic.name} {case}\n"
        for verdict in outcome.verdicts
        for flaw, cases in verdict.findings.items()
        for case in cases
    )
