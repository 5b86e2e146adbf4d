"""Counts the locks and shared writes of each call, at several numbers of threads."""

import subprocess
from pathlib import Path

PATTERNS = ["churn", "batch", "hand-over", "buffers"]
THREAD_COUNTS = [2, 16, 256]


def counts(build: Path, pattern: str, threads: int) -> str:
    command = [str(build / "bench/sharing/run"), pattern, str(threads)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return " / ".join(f"{float(figure):.3f}" for figure in printed.split())


def describe(build: Path) -> str:
    rows = [["pattern", *(f"{threads} threads" for threads in THREAD_COUNTS)]]
    rows.append(["---"] * len(rows[0]))
    for pattern in PATTERNS:
        rows.append([pattern, *(counts(build, pattern, threads) for threads in THREAD_COUNTS)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### Sharing\n\nFor each call: locks / shared locks / shared writes.\n\n{table}\n"
