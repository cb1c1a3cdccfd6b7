"""Running geosluice."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from support.checkout import PROGRAM
from support.waiting import wait_until


class Process:
    """A run in the background. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, command, output, **options):
        self._stdout, self._stderr = output.with_suffix(".out"), output.with_suffix(".err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.popen = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, **options
            )

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def wait_until(self, condition, timeout_s=60):
        """Returns the first true value of `condition()`; fails at once if the run ends first."""

        def check():
            ended = self.popen.poll() is not None
            value = condition()
            assert value or not ended, f"it exited with {self.popen.returncode}:\n{self.stderr}"
            return value

        return wait_until(check, lambda: f"a run that said:\n{self.stderr}", timeout_s)

    def wait(self, status=0, timeout_s=120):
        """Expects that exit status, or any if it is None."""
        returned = self.popen.wait(timeout_s)
        assert status in (None, returned), f"it exited with {returned}:\n{self.stderr}"
        return returned

    def open_files(self):
        """Their paths. A socket is named as in `socket:[1234]`."""
        names = set()
        with contextlib.suppress(FileNotFoundError):
            for link in Path(f"/proc/{self.popen.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    names.add(os.readlink(link))
        return names

    def signal(self, number):
        self.popen.send_signal(number)

    def stop(self):
        """Asks for a clean stop, and expects one."""
        self.signal(signal.SIGTERM)
        self.wait()

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Geosluice:
    """Runs the program in `folder`. `env` adds to the environment."""

    def __init__(self, folder, output_folder, program=PROGRAM):
        self.folder = folder
        self._program = program
        self._output_folder = output_folder
        self._started = []

    def __call__(self, *arguments, status=0, env=None, **options):
        """Runs it to its end, and expects that exit status, or any if it is None.

        `options`, such as `input` and `text=False`, go to subprocess.run.
        """
        defaults = {"cwd": self.folder, "text": True, "timeout": 240}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run(
            [self._program, *map(str, arguments)],
            env=os.environ | (env or {}),
            capture_output=True,
            **defaults | options,
        )
        assert status in (None, result.returncode), f"exit {result.returncode}:\n{result.stderr}"
        return result

    def start(self, *arguments, env=None):
        process = Process(
            [self._program, *map(str, arguments)],
            self._output_folder / str(len(self._started)),
            cwd=self.folder,
            env=os.environ | (env or {}),
        )
        self._started.append(process)
        return process

    def kill_all(self):
        for process in self._started:
            process.kill()
