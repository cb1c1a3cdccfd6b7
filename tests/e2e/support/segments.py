"""The files in which the broker of a set of servers keeps a partition."""

import struct
from typing import NamedTuple

BATCH_HEADER = struct.Struct(">qiibIhi")


class Batch(NamedTuple):
    position: int
    size: int
    offsets: range


def segment_of(services, topic, partition):
    [segment] = (services.folder / "kafka" / "data" / f"{topic}-{partition}").glob("*.log")
    return segment


def batches_of(segment):
    contents, batches, position = segment.read_bytes(), [], 0
    while position < len(contents):
        first, length, *_, last_delta = BATCH_HEADER.unpack_from(contents, position)
        batches.append(Batch(position, 12 + length, range(first, first + last_delta + 1)))
        position += 12 + length
    return batches


def overwrite(segment, old, new):
    """Changes the one place that has `old`, under a running broker."""
    contents = segment.read_bytes()
    assert contents.count(old) == 1 and len(old) == len(new)
    with segment.open("r+b") as file:
        file.seek(contents.index(old))
        file.write(new)


def truncate(services, cuts):
    """Restarts the broker without a batch, and all after it, of each segment in `cuts`.

    That is the log of a replica that lagged and then won an unclean election.
    """
    services("stop", "kafka")
    for segment, batch in cuts.items():
        with segment.open("r+b") as file:
            file.truncate(batch.position)
        for suffix in (".index", ".timeindex"):
            segment.with_suffix(suffix).unlink()
    services("start", "kafka")
