"""Measures the real relay beside a bare Starlette forwarder and ntfy, all on loopback."""

import argparse
import gc
import json
import resource
import sys
from pathlib import Path

import uvloop

from bench.speed import references, targets
from bench.speed.measures import FULL, QUICK, measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes: checks the method, not the targets")
    parser.add_argument("--json", action="store_true", help="print one flat JSON object")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the figures as an SVG")
    options = parser.parse_args()
    sizes = QUICK if options.quick else FULL

    needed, (soft, hard) = sizes.connections + 1_000, resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
    except ValueError:
        sys.exit(f"This needs {needed} open files, and the limit is {hard}. Raise it, or use --quick.")
    if "ntfy" not in references.available():
        print("ntfy is not on PATH, so the figures that compare with it are skipped.", file=sys.stderr)

    gc.freeze()  # keeps this process's own collections out of the timings
    try:
        figures = uvloop.run(measure(sizes))
    except KeyboardInterrupt:
        sys.exit("Stopped.")
    print(json.dumps(figures) if options.json else targets.table(figures))
    if options.chart:
        options.chart.write_text(targets.chart(figures))


main()
