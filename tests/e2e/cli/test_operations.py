"""What an operator meets: help, the man page, completion, logs, the package and the demo."""

import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
from urllib.request import urlopen

import pytest
from support.checkout import PROGRAM, ROOT
from support.events import assert_each_once, event, write_csv, write_zones
from support.waiting import wait_until


def commands_of(geosluice, group=()):
    text = geosluice(*group, "--help").stdout
    if "\nCommands:\n" not in text:
        return {" ".join(group): text}
    names = re.findall(r"^  ((?:[a-z-]+ )+) ", text.partition("Commands:")[2], re.MULTILINE)
    return {k: v for name in names for k, v in commands_of(geosluice, name.split()).items()}


def test_every_command_has_an_example_and_is_in_the_man_page(geosluice):
    commands, manual = commands_of(geosluice), geosluice("manual").stdout
    assert {"run", "query", "catalog add"} < set(commands)
    for name, text in commands.items():
        example = text.partition("Example:\n")[2].partition("\n\nUsage")[0]
        assert f"geosluice {name}" in example
        options = text.partition("Options:")[2]
        assert all(option in options for option in re.findall(r" (--[a-z-]+)", example)), name
        assert f"\n.SS {name} " in manual


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ru", ["run"]), ("catalog con", ["convert"]), ("run p.yaml --unt", ["--until-end"])],
)
def test_completion(typed, offered):
    script = f"""source configs/completion.bash
        COMP_WORDS=({shlex.quote(str(PROGRAM))} {typed}); COMP_CWORD={len(typed.split())}
        _geosluice; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split() == offered


def test_json_logs(geosluice, write_config, tmp_path):
    write_csv(tmp_path / "a.csv", [event(0), event(1, lat="\x1b[31m")])
    config = write_config({"source": {"files": "a.csv"}, "table": {"location": "events"}})
    entries = list(map(json.loads, geosluice("run", config, "--log-json").stderr.splitlines()))
    assert {entry["level"] for entry in entries} == {"info", "warning"}
    assert "read 2, written 1, rejected 1" in entries[-1]["message"]


def test_an_installed_tree_needs_nothing_from_the_checkout(write_config, tmp_path, read_table):
    install = ["cmake", "--install", ROOT / "build", "--prefix", tmp_path / "first"]
    subprocess.run(install, check=True, capture_output=True)
    program = (tmp_path / "first").rename(tmp_path / "moved") / "bin/geosluice"

    # A projected layer makes PROJ read its database.
    layers = write_zones(tmp_path)
    zones = json.loads((tmp_path / "zones.geojson").read_text())
    for ring in (feature["geometry"]["coordinates"][0] for feature in zones["features"]):
        ring[:] = [[x * 111_319.490793, 6_446_276 if y == 50 else 6_621_294] for x, y in ring]
    (tmp_path / "zones.geojson").write_text(json.dumps(zones))
    layers["zone"]["crs"] = "EPSG:3857"
    write_csv(tmp_path / "a.csv", map(event, range(100)))
    config = write_config(
        {"source": {"files": "a.csv"}, "layers": layers, "table": {"location": "t"}}
    )

    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-e", "trace=%file", "-o", trace]
    # A run checks that the owner of each cached store still exists, and other tests' tables do lie
    # in the checkout.
    plain = os.environ | {"PATH": "/usr/bin:/bin", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    subprocess.run([*strace, program, "run", config], check=True, cwd=tmp_path, env=plain)
    assert_each_once(read_table(tmp_path / "t"), range(100))
    opened = re.findall(r'"(/[^"]+)"', trace.read_text())
    assert any(path.endswith("proj.db") for path in opened)
    outside = (f"{ROOT}/", f"{(ROOT / '.deps').resolve()}/")
    assert not [path for path in opened if path.startswith(outside)]

    unit = tmp_path / "moved/lib/systemd/system/geosluice@.service"
    if shutil.which("systemd-analyze"):
        unit.write_text(unit.read_text().replace("/usr/bin/geosluice", str(program)))
        verify = ["systemd-analyze", "verify", "--man=no", unit]
        assert unit.name not in subprocess.check_output(verify, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("options", [[], ["--cluster"]], ids=["files", "cluster"])
def test_the_demo_on_a_terminal(tmp_path, options):
    keyboard, terminal = os.openpty()
    demo = subprocess.Popen(
        ["setsid", "--ctty", ROOT / "scripts/demo", *options, "50k"],
        env=os.environ | {"GEOSLUICE_DEMO_DIR": str(tmp_path)},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    screen = ""

    def wait_for(pattern):
        nonlocal screen
        while not (found := re.search(pattern, screen)):
            assert select.select([keyboard], [], [], 240)[0], screen
            screen += os.read(keyboard, 4096).decode(errors="replace")
        return found

    def rows():
        with urlopen(f"{url}/api/events") as reply:
            return json.load(reply)["rows"]

    try:
        url = wait_for(r"listening on (\S+)\s")[1]
        assert "read 50,000, written 50,000, rejected 0" in screen
        assert re.search(r"state\W+county\W+events\W+rsrp\W+[A-Z]", screen)
        wait_until(lambda: rows() > 50_000, lambda: "the live feed", 120)
    finally:
        os.write(keyboard, b"\x03")
        status = demo.wait(120)
        os.close(keyboard)
    assert status in (0, 130, -signal.SIGINT)
