import argparse
import sys
from pathlib import Path

import bench
from bench import backlog, broker, cores, delay, gateway, idle, live, many, replicated, slow_disk
from bench.figures import Figures
from bench.rig import Rig, report_goals
from workspace import workspace

# The cases of one group share their brokers.
GROUPS = [
    (backlog.run, list(backlog.CASES)),
    (backlog.run_engines, [backlog.ENGINES]),
    (backlog.run_large, ["large"]),
    (delay.run, delay.CASES),
    (live.run, [live.CASE]),
    (many.run_partitions, ["many-partitions"]),
    (many.run_sites, ["many-sites"]),
    (idle.run, list(idle.CASES)),
    (broker.run, broker.CASES),
    (broker.run_restart, ["broker-restart"]),
    (cores.run, list(cores.CASES)),
    (gateway.run, [gateway.CASE]),
    (slow_disk.run, [slow_disk.CASE]),
    (replicated.run, list(replicated.CASES)),
    (replicated.run_kills, ["leader-kill"]),
]


def main() -> int:
    known = [name for _, names in GROUPS for name in names]
    parser = argparse.ArgumentParser(prog="tools/bench", description=bench.__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"all, or some of {', '.join(known)} (lz4)")
    parser.add_argument("--runs", type=int, default=3, help="of each case (%(default)s)")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every number of records")
    parser.add_argument("--chart", type=Path, help="write an SVG of the CPU figures here")
    arguments = parser.parse_args()
    wanted = set(known if arguments.cases == ["all"] else arguments.cases or ["lz4"])
    if unknown := wanted - set(known):
        parser.error(f"there is no case {', '.join(unknown)}; see --help")
    if wanted & {"tls", backlog.ENGINES}:
        wanted.add("lz4")  # They are judged by it.
    if arguments.runs < 1 or not 0.01 <= arguments.scale <= 100:
        parser.error("--runs takes 1 or more, and --scale from 0.01 to 100")

    figures = Figures()
    for run, names in GROUPS:
        if chosen := [name for name in names if name in wanted]:
            with workspace("bench") as space:
                run(Rig(space.folder, arguments.runs, arguments.scale, figures), chosen)
    print(figures.table())
    if arguments.chart:
        arguments.chart.write_text(figures.chart())
    return 0 if report_goals(figures.goals) else 1


if __name__ == "__main__":
    sys.exit(main())
