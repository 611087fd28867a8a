"""Ten times the size.

Each is compared with itself at a tenth of the size, at the default tolerance.
Memory is the whole process's peak.
"""

from collections.abc import Callable, Iterator

from benchmarks.circuits import multiplier
from benchmarks.processes import call_afresh
from benchmarks.table import Figure, Row
from benchmarks.timing import best, load_libraries, timed
from benchmarks.workloads import Workload, chain, ladder


def first_and_warm(build: Callable[[int], Workload], size: int) -> tuple[float, float]:
    load_libraries()
    work, building = timed(lambda: build(size))
    run = work.by_powervars()
    return building + timed(run).seconds, best(run, 2)


def rows() -> Iterator[Row]:
    for title, build, size in (
        ("Ladder of 10,000", ladder, 10_000),
        ("Chain of 2,000 states", chain, 2000),
        ("Multiplier of 50 stages", multiplier, 50),
    ):
        small, large = ([call_afresh(first_and_warm, build, n) for _ in range(3)] for n in (size // 10, size))
        for k, kind in enumerate(("new model to first answer", "warm")):
            tenth, whole = (Figure(min(run.value[k] for run in runs)) for runs in (small, large))
            yield Row(f"{title}, {kind}", whole, "a tenth of it", tenth, within=13)
        yield Row(f"{title}, memory", Figure(max(run.megabytes for run in large), unit="MB"), under=1000)
