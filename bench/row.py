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


def shown(amount: float, unit: str) -> str:
    return f"{amount:,.0f} {unit}" if amount >= 100 else f"{amount:.3g} {unit}"


def compared(
    measure: str, ours: float, name: str, theirs: float, unit: str, goal: float | None = None
) -> Row:
    ratio = theirs / ours
    rival = f"{name}: {shown(theirs, unit)}"
    target, met = (f"{goal:,} times less", ratio >= goal) if goal else ("", None)
    return Row(measure, shown(ours, unit), rival, target, met, ratio)
