"""Rejects can be listed while a worker is at work."""

import subprocess
from pathlib import Path

from support.checkout import PROGRAM


def test_a_file_that_is_revealed_after_the_listing_is_read(geosluice, stream):
    stream.settings["table"]["commit_interval"] = "1h"
    for broken in (5000, 7):
        stream.send(range(20_000))
        stream.kafka.produce(stream.topic, [b"{broken"] * broken)
        geosluice("run", stream.config, "--until-end", "--keep-rejects")
    last = max(Path(stream.location, "_geosluice/rejects").glob("0*.parquet"))
    assert stream.properties()["geosluice.rejects"] == last.name
    hidden = last.rename(last.with_name("_" + last.name.split("-", 1)[1]))

    command = [PROGRAM, "rejects", stream.config, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as listing:
        # The earlier rejects overfill the pipe, which holds the command before the last file.
        listing.stdout.readline()
        hidden.rename(last)
        assert 1 + len(listing.stdout.readlines()) == 5007
    assert listing.returncode == 0
