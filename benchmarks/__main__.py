import argparse
import os
import signal
import sys
import time
from contextlib import closing

import psutil

from benchmarks import machine, peer_environment
from benchmarks.lab import POSTGRESQL, SQLITE, Lab
from benchmarks.schedulers import PEERS
from benchmarks.workloads import DEFAULT, FURTHER

WORKLOADS = DEFAULT | FURTHER


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Measures schedcal beside other schedulers, and prints Markdown."
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"by default {', '.join(DEFAULT)}; also {', '.join(FURTHER)}")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="all by default; name none for schedcal alone")
    add("--postgresql", action="store_true", help="use PostgreSQL only; by default only burst and loading also use it")
    add("--repeat", type=int, default=1, metavar="N", help="give medians of N rounds, and the worst of the worst")
    add("--scale", type=float, default=1, metavar="FACTOR", help="multiply every size: 0.02 makes a quick trial")
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in WORKLOADS]:
        parser.error(f"There is no workload {unknown[0]}. Choose from {', '.join(WORKLOADS)}.")
    if options.repeat < 1 or not options.scale > 0:
        parser.error("--repeat and --scale must be above zero.")
    return options


def forget_the_users_settings() -> None:
    """Every installation has the default settings, and none may reach a real database."""
    for name in list(os.environ):
        if name.startswith(("SCHEDCAL_", "CX_", "CELERY_")) or name in ("DATABASE_URL", "EMAIL_URL", "ALLOWED_HOSTS"):
            del os.environ[name]


def main() -> None:
    options = parse_arguments()
    forget_the_users_settings()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    workloads = {name: WORKLOADS[name] for name in options.workloads or DEFAULT}
    peers = options.peers if any(workload.has_peers for workload in workloads.values()) else []
    versions = peer_environment.prepare(peers) if peers else []
    print(f"# Benchmarks\n\n{machine.description(versions)}\n- Rounds: {options.repeat}. Scale: {options.scale:g}.")
    with closing(Lab(peers, POSTGRESQL if options.postgresql else SQLITE, options.scale)) as lab:
        for name, workload in workloads.items():
            before, began, times = machine.busy_percent(), time.monotonic(), psutil.cpu_times()
            rows = [row for _ in range(options.repeat) for row in workload.measure(lab)]
            print(
                f"\n{workload.markdown(rows)}\n\n`{name}` took {time.monotonic() - began:.0f} s. The processors were "
                f"{before:.0f}% busy just before it, and {machine.busy_percent():.0f}% just after. "
                f"A virtual machine's host took {machine.stolen_percent(times):.0f}% of their busy time.",
                flush=True,
            )


if __name__ == "__main__":
    main()
