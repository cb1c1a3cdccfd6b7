"""The calls of io/fs/fs.h, made by small programs. `env` says how the file system is reached."""

import os
import subprocess

from support.checkout import PROGRAM

BUILT = PROGRAM.parent / "tests"
OK, BAD_CONFIG, CONFLICT, UNAVAILABLE, FAILED = 0, 2, 5, 6, 7  # core/status.h


def call(verb, path, env, contents="", status=OK, patience_ms=60_000):
    """Returns what was read, or else the message."""
    result = subprocess.run(
        [BUILT / "fs_call", str(patience_ms), verb, path],
        input=contents,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert result.returncode == status, result.stderr
    return result.stdout if status == OK else result.stderr


def check_contract(folder, env):
    env = os.environ | env | {"GS_TEST_FOLDER": folder}
    result = subprocess.run([BUILT / "io_fs_fs"], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
