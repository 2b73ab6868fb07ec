"""Run the topics, each in a process of its own on one core, and print a Markdown table for each."""

import os
import platform
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import CORES, DATA, Row, cores

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def amount(value: float, unit: str | None) -> str:
    if unit is None:
        value, unit = (value, "s") if value >= 1 else (value * 1000, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table_line(row: Row) -> str:
    theirs = speed_up = target = ""
    if row.theirs is not None:
        theirs, speed_up = amount(row.theirs, row.unit), f"{row.theirs / row.ours:.1f}x"
        if row.target:
            target = f"{row.target:g}x: {'met' if row.theirs / row.ours >= row.target else '**missed**'}"
    elif row.target:
        target = f"{amount(row.target, row.unit)}: {'met' if row.ours <= row.target else '**missed**'}"
    return f"| {row.job} | {amount(row.ours, row.unit)} | {row.peer} | {theirs} | {speed_up} | {target} |"


def run_topic(name: str) -> None:
    try:
        topic = import_module(f"benchmarks.{name}")
        heading, _, method = topic.__doc__.strip().partition("\n")
        print(f"\n## {heading.rstrip('.')}\n{method}", end="\n\n" if method else "\n")
        print("| Job | bonaface | Peer | Peer's | Speed-up | Target |\n|---|--:|---|--:|--:|---|")
        for row in topic.run():
            print(table_line(row), flush=True)
    except ModuleNotFoundError as error:
        sys.exit(f"'{name}' needs {error.name}: pip install --no-deps -r benchmarks/requirements.txt")


def main(names: list[str]) -> int:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    topics = [module.stem for module in modules if "\ndef run(" in module.read_text(encoding="utf-8")]
    if unknown := set(names) - set(topics):
        sys.exit(f"Not a topic: {', '.join(unknown)}. The topics are: {', '.join(topics)}.")
    if not DATA.is_dir():
        sys.exit(f"The photos are not at {DATA}. Set BONAFACE_DATA to their folder.")
    print(
        f"{processor()}, {len(CORES) or os.cpu_count()} cores, Python {platform.python_version()}", flush=True
    )
    environment = os.environ | dict.fromkeys(_THREAD_COUNTS, "1")
    runs = [[sys.executable, "-m", "benchmarks", "--here", name] for name in names or topics]
    return int(any([subprocess.call(words, env=environment) for words in runs]))  # noqa: C419 (all must run)


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    return next((line.partition(": ")[2] for line in lines if "model name" in line), platform.machine())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        with cores(1):
            run_topic(sys.argv[2])
    else:
        sys.exit(main(sys.argv[1:]))
