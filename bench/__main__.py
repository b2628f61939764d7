"""Times gprd over loopback HTTP beside its peers, checks the answers, and lists the cases worst first.

Goals on a GPU are an H100's. The exit status is 1 if a case failed or gave a wrong answer; a
missed goal only shows in the table.
"""

import argparse
import shlex
import sys
from pathlib import Path

from bench import report
from bench.client import DaemonError
from bench.groups import accuracy, automatic, features, formats, load, main, memory, real, store
from bench.harness import Harness, Options

GROUPS = {
    module.__name__.rpartition(".")[2]: module
    for module in (main, automatic, formats, features, load, memory, accuracy, real, store)
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} or all (default: main)")
    add("--binary", type=Path, default=Path("build/gprd"), help="default: %(default)s")
    add("--device", default="auto", help="the daemon's: auto, gpu, cpu or an index")
    add("--flags", default="", help="more flags for the daemon, as in --flags='--tile-path portable'")
    add("--peer", choices=["auto", "sklearn", "torch", "none"], default="auto", help="auto is torch on a GPU")
    add("--torch-device", help="default: cuda on a GPU, else cpu")
    add("--peer-seconds", type=float, default=12, help="cap on BoTorch's learning (default: %(default)s)")
    add("--seconds", type=float, default=0.15, help="least time to repeat each call (default: %(default)s)")
    add("--sizes", type=lambda text: list(map(int, text.split(","))), help="rows, as in 1024,4096")
    add("--only", default="", metavar="TEXT", help="run only the cases whose names hold this")
    add("--data", type=Path, metavar="DIR", help="the folder of data sets for the group real")
    add("--markdown", type=Path, metavar="FILE", help="write the table here too")
    add("--json", type=Path, metavar="FILE", help="write the rows here too")
    arguments = parser.parse_args()
    if "all" in arguments.groups:
        arguments.groups = [name for name in GROUPS if name != "real" or arguments.data]
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    if "real" in arguments.groups and not arguments.data:
        parser.error("the group real needs --data")
    return arguments


def run(arguments: argparse.Namespace) -> bool:
    given = {name: getattr(arguments, name) for name in Options.__annotations__}
    given["flags"] = ["--device", arguments.device, *shlex.split(arguments.flags)]
    harness = Harness(Options(**given))
    print(harness.device, report.line(report.COLUMNS), sep="\n", flush=True)
    try:
        for name in arguments.groups or ["main"]:
            GROUPS[name].run(harness)
    finally:
        harness.stop_daemon()
        for path, write in ((arguments.markdown, report.as_markdown), (arguments.json, report.as_json)):
            if path:
                path.write_text(write(harness.device, harness.rows))
    print("\nWorst first", report.line(report.COLUMNS), sep="\n")
    for row in report.worst_first(harness.rows):
        print(report.line(report.cells(row)))
    return not any(row.failure for row in harness.rows)


if __name__ == "__main__":
    try:
        sys.exit(0 if run(parse_arguments()) else 1)
    except (DaemonError, OSError) as error:
        sys.exit(f"bench: {error}")
