"""Jobs, their trials, and the results that every job reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from support.harness import QUICK, Result, Usage, run, say
from support.jobs.thread_profile import ThreadProfile

FEW, MANY = 1000, 300_000 if QUICK else 10_000_000
SIZES = (FEW, MANY)
TRIALS = 3
LEAST_CORES_BUSY = 1.8
MOST_SERIAL_PERCENT = 5

Trial = Callable[[], Usage]


@dataclass
class Job:
    name: str
    rows: int
    commands: Sequence[Sequence[object]]  # only these are timed
    prepare: Callable[[], object] = lambda: None
    check: Callable[[], object] = lambda: None  # ends the program if the result is wrong

    def trial(self, watch: Callable[[int], None] | None = None) -> Usage:
        self.prepare()
        steps = [run(*command, watch=watch) for command in self.commands]
        self.check()
        return Usage(
            sum(step.cpu_s for step in steps),
            sum(step.wall_s for step in steps),
            max(step.peak_bytes for step in steps),
            steps[-1].output,
        )


@dataclass
class Trials:
    usages: list[Usage]

    @property
    def wall_s(self) -> list[float]:
        return [usage.wall_s for usage in self.usages]

    @property
    def cpu_s(self) -> list[float]:
        return [usage.cpu_s for usage in self.usages]

    def __str__(self) -> str:
        return f"{median(self.wall_s):.3g} s ({median(self.cpu_s):.3g} of CPU)"


def in_turns(*sides: Trial) -> list[Trials]:
    """The machine's speed drifts, so the sides of a ratio alternate."""
    rounds = [[side() for side in sides] for _ in range(TRIALS)]
    return [Trials(list(usages)) for usages in zip(*rounds, strict=True)]


def ratios(above: list[float], below: list[float]) -> list[float]:
    return [a / b for a, b in zip(above, below, strict=True)]


def report_median(
    measure: str,
    values: list[float],
    detail: str = "",
    at_least: float | None = None,
    at_most: float | None = None,
) -> None:
    spread = f"{min(values):.3g} to {max(values):.3g} in {len(values)} trials"
    detail = f"{spread}; {detail}" if detail else spread
    Result(measure, median(values), at_least, at_most, detail).report()


def report_parallelism(name: str, trials: Trials, serial_percent: float) -> None:
    busy = median(ratios(trials.cpu_s, trials.wall_s))
    Result(f"{name}: cores busy", busy, at_least=LEAST_CORES_BUSY).report()
    Result(
        f"{name}: % of CPU in serial steps", serial_percent, at_most=MOST_SERIAL_PERCENT
    ).report()


def measure(job: Job, *baselines: Trial) -> list[Trials]:
    """Reports the job's own figures. Returns its trials, and then those of each baseline."""
    say(f"  {job.name}, {job.rows:,} rows")
    profile = ThreadProfile()
    job.trial(profile.watch)
    ours, *others = in_turns(job.trial, *baselines)
    cpu = f"{median(ours.cpu_s):.3g} s of CPU"
    report_median(f"{job.name}: seconds for {job.rows:,} rows", ours.wall_s, cpu)
    # With few rows, a job is its start and its end, and has no work to share out.
    if job.rows > FEW:
        report_parallelism(job.name, ours, profile.serial_percent())
    return [ours, *others]


def report_speed_up(
    name: str, ours: Trials, theirs: Trials, at_least: float | None, detail: str
) -> None:
    cpu_ratio = median(ratios(theirs.cpu_s, ours.cpu_s))
    report_median(
        f"{name}: times as fast as ClickHouse",
        ratios(theirs.wall_s, ours.wall_s),
        f"{ours} against {theirs}, which is {cpu_ratio:.2f} times the CPU; {detail}",
        at_least=at_least,
    )
