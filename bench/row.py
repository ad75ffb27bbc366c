"""One line of the results."""

from dataclasses import dataclass


@dataclass
class Row:
    measure: str
    ours: str
    rival: str = ""
    target: str = ""
    # None if there is no target.
    met: bool | None = None
    # The rival's figure over ours.
    ratio: float | None = None
    # What to take the median of, if there is no ratio.
    figure: float | None = None


def median(runs: list[list[Row]]) -> list[Row]:
    """Each row, from the run in which it came out in the middle."""
    ranked = (
        sorted(rows, key=lambda row: row.ratio or row.figure or 0)
        for rows in zip(*runs, strict=True)
    )
    return [rows[len(rows) // 2] for rows in ranked]


def shown(amount: float, unit: str) -> str:
    return f"{amount:,.0f} {unit}" if amount >= 100 else f"{amount:.3g} {unit}"


def compared(
    measure: str, ours: float, name: str, theirs: float, unit: str, goal: float | None = None
) -> Row:
    ratio = theirs / ours
    rival = f"{name}: {shown(theirs, unit)}"
    if not goal:
        return Row(measure, shown(ours, unit), rival, ratio=ratio)
    target = "No more" if goal == 1 else f"{goal:,} times less"
    return Row(measure, shown(ours, unit), rival, target, ratio >= goal, ratio)
