"""Every feature through each interface that users call, at a thousand rows and at 10M.

geosluice is timed as a whole process with default settings, with its indexes already built. A job
runs once for a profile, which also warms the page cache, and then three times, in turns with
whatever it is compared with. Each figure is the median of those three. The result of every trial
is checked, and a wrong one ends its section.

Each section is a file in support/jobs/sections, which begins with its method. JOBS_SECTIONS chooses
sections, as in "formats,feed". Generated files stay in build/bench-jobs for the next run.
"""

import os
import subprocess
import sys
import time

from support.harness import ROOT, say

BENCH = ROOT / "bench"
SECTIONS = sorted(path.stem for path in (BENCH / "support/jobs/sections").glob("[a-z]*.py"))


def succeeds(section: str) -> bool:
    """In a process of its own: a child's peak memory starts from its parent's."""
    say(f"Section {section}")
    start = time.monotonic()
    command = [sys.executable, "-m", f"support.jobs.sections.{section}", *sys.argv[1:]]
    status = subprocess.run(command, cwd=BENCH).returncode
    say(f"Section {section} took {time.monotonic() - start:.0f} s")
    return status == 0


def main() -> None:
    wanted = os.environ.get("JOBS_SECTIONS", ",".join(SECTIONS)).split(",")
    for name in set(wanted) - set(SECTIONS):
        sys.exit(f'there is no section "{name}"; choose from {", ".join(SECTIONS)}')
    if failed := [section for section in wanted if not succeeds(section)]:
        sys.exit(f"These sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
