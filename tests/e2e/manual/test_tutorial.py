"""Runs the commands of docs/getting-started/tutorial.md, and expects the output that it shows.

The commands run in a stand-in for a clone, whose scripts/build and scripts/services only note that
they were called, since the suite has built the program and shares its servers among tests. The
topic's name, the folder on HDFS and the dashboard's port are the only changes to the page.
"""

import os
import re
import subprocess
import uuid

import pytest
from support.checkout import PROGRAM, ROOT
from support.manual import code_blocks, read_page
from support.program import Process
from support.server import Server


class Terminal:
    """Runs each block in a new bash, which takes over the last one's variables and folder."""

    def __init__(self, clone, name):
        self._state = clone / f"{name}.state"
        self._state.write_text(f"cd '{clone}'\n")

    def _bash(self, commands):
        return ["bash", "-ec", f"source '{self._state}'\n{commands}"]

    def run(self, commands, stdin=""):
        """Returns what they print, on standard output and then on standard error."""
        save = f"{{ export -p; echo \"cd '$PWD'\"; }} > '{self._state}'"
        result = subprocess.run(
            self._bash(f"{commands}\n{save}"), input=stdin, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{commands}\n{result.stderr}"
        return result.stdout + result.stderr

    def start(self, command):
        return Process(self._bash(f"exec {command}"), self._state)


@pytest.fixture
def clone(tmp_path, kafka, hdfs):
    (tmp_path / "scripts").mkdir()
    for name in ("build", "services"):
        assert os.access(ROOT / "scripts" / name, os.X_OK)
        script = tmp_path / "scripts" / name
        script.write_text(f"#!/bin/sh\necho {name} \"$@\" >> '{tmp_path}/calls'\n")
        script.chmod(0o755)
    (tmp_path / "build/services").mkdir(parents=True)
    (tmp_path / "build/geosluice").symlink_to(PROGRAM)
    (tmp_path / "build/services/env").write_text(
        f"KAFKA_BROKERS={kafka.brokers}\n"
        f"WEBHDFS_URL={hdfs.webhdfs[0]}\n"
        f"HDFS_URL={hdfs.url}{hdfs.home}\n"
    )
    return tmp_path


@pytest.fixture
def topic(kafka):
    """Only a name: in the tutorial, the broker creates the topic."""
    name = f"tutorial-{uuid.uuid4().hex[:12]}"
    yield name
    if kafka.partitions(name):
        kafka.delete_topic(name)


def assert_shows(output, shown):
    """The page's lines must be among those printed, in order. In them, "..." matches anything."""
    printed = iter(output.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        found = line == "..." or any(re.fullmatch(pattern, each) for each in printed)
        assert found, f"the page shows\n{line}\nbut the output is\n{output}"


def follow(blocks, terminal, output=""):
    for language, text in blocks:
        if language == "sh":
            output = terminal.run(text)
        elif language == "yaml":
            terminal.run("cat > pipeline.yaml", stdin=text)
        else:
            assert_shows(output, text)


def test_the_tutorial(clone, topic):
    page = read_page("getting-started/tutorial.md").replace("tutorial-events", topic)
    blocks = code_blocks(page.replace("--listen 127.0.0.1:8470", "--listen 127.0.0.1:0"))
    [serving] = [i for i, (_, text) in enumerate(blocks) if "--listen" in text]
    first_terminal = Terminal(clone, "first")
    follow(blocks[:serving], first_terminal)

    worker = first_terminal.start(blocks[serving][1])
    try:
        server = Server(worker)
        assert "<html" in server.get("/").text
        count = "select count(*) as n from events"
        assert server.query(count) == [{"n": 200_000}]
        follow(blocks[serving + 1 :], Terminal(clone, "second"), worker.stderr)
        worker.wait_until(lambda: server.query(count) == [{"n": 250_000}])
        worker.stop()
    finally:
        worker.kill()
    calls = (clone / "calls").read_text().splitlines()
    assert calls == ["build", "services start kafka hdfs", "services stop"]
