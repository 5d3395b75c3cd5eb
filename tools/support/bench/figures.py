"""Collects each run's figures, and judges them by their medians."""

import operator
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median
from xml.sax.saxutils import escape

from workspace import say

OURS, PEER = "Twinlog", "peer"
CPU = "CPU-s/GB"
_RELATIONS = {"at least": operator.ge, "at most": operator.le, "above": operator.gt, "below": operator.lt}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _spread(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(map(_number, values))
    return f"{_number(median(values))} ({_number(min(values))}-{_number(max(values))})"


@dataclass
class Figures:
    values: defaultdict[tuple[str, str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    goals: dict[str, bool] = field(default_factory=dict)

    def add(self, case: str, program: str, figures: dict[str, float]) -> None:
        say(f"{case}, {program}: " + ", ".join(f"{_number(value)} {unit}" for unit, value in figures.items()))
        for unit, value in figures.items():
            self.values[case, unit, program].append(value)

    def of(self, case: str, unit: str, program: str = OURS) -> float:
        return median(self.values[case, unit, program])

    def ratios(self, case: str, unit: str, over: str, under: str) -> list[float]:
        pairs = zip(self.values[case, unit, over], self.values[case, unit, under], strict=True)
        return [a / b for a, b in pairs]

    def require(self, goal: str, is_met: bool) -> None:
        """Every run must meet it."""
        self.goals[goal] = self.goals.get(goal, True) and is_met

    def judge(self, what: str, values: list[float], relation: str, limit: float) -> None:
        self.require(
            f"{what}: {_spread(values)}, {relation} {limit:g}", _RELATIONS[relation](median(values), limit)
        )

    def limit(self, case: str, unit: str, most: float) -> None:
        self.judge(f"{case}, {unit}", [max(self.values[case, unit, OURS])], "at most", most)

    def times_less(self, case: str, unit: str, least: float, relation: str = "at least") -> None:
        self.judge(f"{case}, times less {unit}", self.ratios(case, unit, PEER, OURS), relation, least)

    def times_more(self, case: str, unit: str, least: float, relation: str = "at least") -> None:
        self.judge(f"{case}, times the {unit}", self.ratios(case, unit, OURS, PEER), relation, least)

    def table(self) -> str:
        """In Markdown: medians, with the least and the most."""
        lines = [f"| Case | Figure | Peer | {OURS} |", "|---|---|---|---|"]
        for case, unit in dict.fromkeys(key[:2] for key in self.values):
            cells = [_spread(self.values.get((case, unit, program), [])) for program in (PEER, OURS)]
            lines.append(f"| {case} | {unit} | {cells[0]} | {cells[1]} |")
        return "\n".join(lines)

    def chart(self) -> str:
        """An SVG of the CPU time that each case takes for a GB."""
        cases = [case for case, unit, program in self.values if (unit, program) == (CPU, PEER)]
        longest = max((self.of(case, CPU, program) for case in cases for program in (PEER, OURS)), default=1)
        parts = ['<text x="150" y="20">CPU seconds for a GB: the peer in grey, Twinlog in blue</text>']
        for row, case in enumerate(cases):
            top = 34 + 36 * row
            parts.append(f'<text x="142" y="{top + 18}" text-anchor="end">{escape(case)}</text>')
            for y, program, colour in ((top, PEER, "#9aa3af"), (top + 14, OURS, "#2f6fde")):
                value = self.of(case, CPU, program)
                width = 500 * value / longest
                parts.append(f'<rect x="150" y="{y}" width="{width:.1f}" height="13" fill="{colour}"/>')
                parts.append(f'<text x="{155 + width:.0f}" y="{y + 11}">{_number(value)}</text>')
        size = f'width="700" height="{42 + 36 * len(cases)}"'
        start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
        return "\n".join([start, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
