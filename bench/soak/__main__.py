"""Puts many asks through real processes on loopback, while relays are killed and frozen and links are cut.

Exits 1 if a promise is broken, or if the run does not finish in its time.
SIGTERM ends it early, with the counts so far.
"""

import argparse
import json
import math
import sys

import uvloop

from bench.soak.faults import Plan
from bench.soak.planted import FAULTS
from bench.soak.run import soak
from rig.site import MissingProgram


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--asks", type=int, default=1_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--owners", type=int, default=8, metavar="N", help="responders; default: %(default)s")
    parser.add_argument("--nodes", type=int, default=1, metavar="K", help="default: %(default)s")
    parser.add_argument("--kills", type=int, metavar="N", help="default: one for every 200 asks, and at least one")
    parser.add_argument("--cuts", type=int, metavar="N", help="links to cut; default: two for every kill")
    parser.add_argument("--freezes", type=int, metavar="N", help="default: one for every five kills, rounded up")
    parser.add_argument("--longest-freeze", type=float, default=15, metavar="SECONDS", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, metavar="S", help="default: %(default)s")
    parser.add_argument(
        "--plant", choices=FAULTS, action="append", help="break the relay on purpose, to see the run show it"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    kills = max(1, options.asks // 200) if options.kills is None else options.kills
    cuts = 2 * kills if options.cuts is None else options.cuts
    freezes = math.ceil(kills / 5) if options.freezes is None else options.freezes
    if min(options.asks, options.owners) < 1 or not 1 <= options.nodes <= 8 or min(kills, cuts, freezes) < 0:
        parser.error("--asks and --owners must be at least 1, --nodes from 1 to 8, and other counts at least 0")
    if not 0 < options.longest_freeze <= 600:
        parser.error("--longest-freeze must be above 0 and at most 600")
    plan = Plan(options.asks, options.owners, kills, cuts, freezes, options.longest_freeze)

    try:
        counts = uvloop.run(soak(plan, options.nodes, options.seed, options.plant or ()))
    except MissingProgram as missing:
        sys.exit(str(missing))
    except KeyboardInterrupt:
        sys.exit("Stopped.")
    print(json.dumps(counts) if options.json else "\n".join(f"{name:28} {value}" for name, value in counts.items()))
    sys.exit(bool(counts["violations"]) or counts["asks"] < options.asks)


main()
