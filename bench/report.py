"""One row for each case, and the tables made of them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass


@dataclass
class Row:
    """Lower is better in every unit."""

    case: str
    value: float | None = None
    unit: str = "ms"
    peer: float | None = None
    peer_name: str = ""
    goal: float | None = None
    floor: float | None = None  # the hardware's limit
    note: str = ""
    failure: str = ""  # an error, or an answer that is wrong

    def share(self, of: float | None) -> float | None:
        return self.value / of if self.value is not None and of else None

    def badness(self) -> tuple[bool, float]:
        """A case without a goal is held to twice its peer's speed."""
        goal = self.goal or (self.peer / 2 if self.peer else None)
        return bool(self.failure), self.share(goal) or 0


COLUMNS = ("case", "gprd", "unit", "peer", "peer / gprd", "goal", "gprd / goal", "gprd / floor", "notes")
WIDTHS = (-46, 9, -9, 9, 11, 9, 11, 12, 0)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cells(row: Row) -> list[str]:
    of_peer = row.share(row.peer)
    notes = [row.failure and f"FAILED: {row.failure}", row.peer_name if row.peer else "", row.note]
    figures = [
        row.peer,
        1 / of_peer if of_peer else None,
        row.goal,
        row.share(row.goal),
        row.share(row.floor),
    ]
    return [row.case, number(row.value), row.unit, *map(number, figures), "; ".join(filter(None, notes))]


def line(texts: Sequence[str]) -> str:
    padded = (
        text.ljust(-width) if width < 0 else text.rjust(width)
        for text, width in zip(texts, WIDTHS, strict=True)
    )
    return "  ".join(padded).rstrip()


def worst_first(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=Row.badness, reverse=True)


def as_markdown(device: str, rows: Sequence[Row]) -> str:
    rule = ["--:" if width > 0 else "---" for width in WIDTHS]
    table = [COLUMNS, rule, *map(cells, worst_first(rows))]
    return f"{device}\n\n" + "".join(
        "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |\n" for texts in table
    )


def as_json(device: str, rows: Sequence[Row]) -> str:
    return json.dumps({"device": device, "rows": [asdict(row) for row in worst_first(rows)]}, indent=1) + "\n"
