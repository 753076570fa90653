"""Measures the real relay beside two bare Starlette apps and ntfy, all on loopback."""

import argparse
import gc
import json
import resource
import sys
from pathlib import Path

import uvloop

from bench.speed import references, targets
from bench.speed.measures import FULL, QUICK, hold, measure
from rig import release
from rig.site import MissingProgram

_HOLDING_NODES = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes: checks the method, not the targets")
    parser.add_argument("--json", action="store_true", help="print one flat JSON object")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the figures as an SVG")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--against", metavar="COMMIT", help="also run that commit's relay, in turns with today's")
    instead.add_argument("--hold", type=int, metavar="N", help="only hold N responders on three nodes while asks flow")
    options = parser.parse_args()
    if options.hold is not None and (options.hold < _HOLDING_NODES or options.chart):
        parser.error(f"--hold needs at least {_HOLDING_NODES} responders, and draws no chart")
    sizes = QUICK if options.quick else FULL

    connections = options.hold // _HOLDING_NODES if options.hold else sizes.connections
    needed, (soft, hard) = connections + 1_000, resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
    except ValueError:
        sys.exit(f"This needs {needed} open files, and the limit is {hard}. Raise it, or choose a smaller run.")
    if not options.hold and "ntfy" not in references.available():
        print("ntfy is not on PATH, so the figures that compare with it are skipped.", file=sys.stderr)

    gc.freeze()  # keeps this process's own collections out of the timings
    try:
        if against := options.against and release.resolve(options.against):
            release.install(against)
        figures = uvloop.run(hold(options.hold, _HOLDING_NODES, sizes) if options.hold else measure(sizes, against))
    except release.NoHistory as missing:
        sys.exit(f"--against {missing}")
    except MissingProgram as missing:
        sys.exit(str(missing))
    except KeyboardInterrupt:
        sys.exit("Stopped.")
    print(json.dumps(figures) if options.json else targets.table(figures))
    if options.chart:
        options.chart.write_text(targets.chart(figures))


main()
