"""A profile of how many of a program's threads can run, sampled from /proc.

A step is serial while exactly one thread is runnable. A thread that waits for a processor counts as
runnable, so the profile does not blame the program for a broker's load. It cannot see a step that
is bound to one thread while another step runs beside it, so the share is a lower bound.
"""

import os
import time
from contextlib import suppress

INTERVAL_S = 0.004
PROCESSORS = len(os.sched_getaffinity(0))


def state_of(task: str) -> str:
    """Empty for a thread that has just ended."""
    with suppress(OSError), open(f"{task}/stat") as stat:
        return stat.read().rpartition(")")[2][1:2]
    return ""


class ThreadProfile:
    def __init__(self) -> None:
        self.samples: list[tuple[float, int]] = []  # the time, and the runnable threads

    def watch(self, pid: int) -> None:
        """Returns when the process has ended, and leaves it for the caller to reap."""
        tasks = f"/proc/{pid}/task"
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            runnable = sum(state_of(f"{tasks}/{task}") == "R" for task in os.listdir(tasks))
            self.samples.append((time.monotonic(), runnable))
            time.sleep(INTERVAL_S)

    def serial_percent(self, last_s: float = float("inf")) -> float:
        """The share of the CPU time that went to serial steps, over the profile's last seconds."""
        since_s = self.samples[-1][0] - last_s
        counts = [runnable for at_s, runnable in self.samples if at_s >= since_s]
        return 100 * counts.count(1) / sum(min(runnable, PROCESSORS) for runnable in counts)
