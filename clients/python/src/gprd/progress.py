"""A line on standard error that shows how a long fit is going."""

import sys
from collections.abc import Mapping
from typing import Any

# Quicker fits show nothing.
QUIET_SECONDS = 0.5
BAR_WIDTH, MARK_WIDTH, MARKS_A_SECOND = 20, 4, 8


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    """Learning has no known end, so the bar's mark moves to and fro."""

    def __init__(self) -> None:
        self.shown = 0

    def show(self, job: Mapping[str, Any], seconds: float) -> None:
        if seconds < QUIET_SECONDS:
            return
        room = BAR_WIDTH - MARK_WIDTH
        place = abs(int(seconds * MARKS_A_SECOND) % (2 * room) - room)
        progress = job.get("progress") or {}
        line = f"[{' ' * place}{'=' * MARK_WIDTH}{' ' * (room - place)}] {seconds:.0f} s, "
        line += f"{progress.get('stage') or job['state']}, {progress.get('evaluations', 0):,} evaluations"
        print("\r" + line.ljust(self.shown), end="", file=sys.stderr, flush=True)
        self.shown = len(line)

    def clear(self) -> None:
        if self.shown:
            print("\r" + " " * self.shown + "\r", end="", file=sys.stderr, flush=True)
