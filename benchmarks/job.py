"""The body of every job, under every scheduler. All times of jobs come from the file that it writes."""

import os
import time
from pathlib import Path


def mark(name: str) -> None:
    now = time.time()
    with Path(os.environ["BENCHMARK_MARKS"]).open("a") as file:
        file.write(f"{name} {now}\n")


def read_marks(path: Path) -> list[tuple[str, float]]:
    whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [(name, float(at)) for name, at in map(str.split, whole_lines)]
