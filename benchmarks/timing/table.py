"""Figures, their goals, and the Markdown table that shows them."""

import inspect
from typing import NamedTuple


class Goal(NamedTuple):
    text: str
    ratio: float = float("inf")  # the most that ours may be, as a multiple of the baseline
    excess: float = float("inf")  # the most by which it may exceed the baseline
    value: float = float("inf")


def within(ratio):
    return Goal(f"at most {ratio:g}x", ratio)


class Row(NamedTuple):
    measure: str
    ours: float
    beside: str
    baseline: float
    goal: Goal | None = None
    unit: str = "ms"

    def cells(self):
        def figure(value):
            return f"{value:,.{int(value < 20)}f} {self.unit}"

        ratio, goal = self.ours / self.baseline, self.goal
        met = (
            goal
            and ratio <= goal.ratio
            and self.ours - self.baseline < goal.excess
            and self.ours < goal.value
        )
        verdict = [goal.text, "yes" if met else "**no**"] if goal else ["", ""]
        return [
            self.measure,
            figure(self.ours),
            self.beside,
            figure(self.baseline),
            f"{ratio:.2f}x",
            *verdict,
        ]


def markdown(measure, rows):
    title, _, method = inspect.getdoc(measure).partition("\n\n")
    lines = [
        ["Measure", "soloncode", "Beside", "Baseline", "Ratio", "Goal", "Met"],
        ["---", "--:", "---", "--:", "--:", "---", "---"],
        *(row.cells() for row in rows),
    ]
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return "\n" + "\n\n".join(filter(None, [f"### {title.rstrip('.')} (`{measure.__name__}`)", grid, method]))
