"""`geosluice run` on awkward input files: very many of them, very long records, and very wide rows.

The ledger's cost is that of a run whose files have all been moved, and in which as many new ones
stand for deleted ones. It is taken at two counts, and should grow no faster than the count.
"""

import gzip
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import fastavro
from support.harness import GEOSLUICE, QUICK, Result, Usage, run, scratch_folder

FILES = 500 if QUICK else 5000
LONG_RECORDS = 300 if QUICK else 5000
WIDE_ROWS = 10_000 if QUICK else 100_000
WIDE_COLUMNS = 1900
SYNC_MARKER_BYTES = 16
START_S = 1_750_000_000

Record = dict[str, object]


def ingest(folder: Path) -> Usage:
    config = folder / "pipeline.yaml"
    config.write_text(json.dumps({"source": {"files": ["in"]}, "table": {"location": "table"}}))
    return run(GEOSLUICE, "run", config)


def write_small_files(folder: Path, numbers: range) -> None:
    folder.mkdir(parents=True)
    for n in numbers:
        note = "x" * (n % 997)
        (folder / f"{n}.csv").write_text(f"ts,lon,lat,note\n{START_S + n // 100},10,50,{n}{note}\n")


def ledger_cpu_s(count: int) -> float:
    with scratch_folder(count * 20_000) as folder:
        write_small_files(folder / "in/old", range(count // 2))
        write_small_files(folder / "in/deleted", range(count // 2, count))
        ingest(folder)
        (folder / "in/old").rename(folder / "in/moved")
        shutil.rmtree(folder / "in/deleted")
        write_small_files(folder / "in/new", range(count, count + count // 2))
        return ingest(folder).cpu_s


def long_records() -> Iterator[Record]:
    for n in range(LONG_RECORDS):
        yield {"ts": START_S + n, "lon": 10.0, "lat": 50.0, "note": f"n{n}" + "x" * 1_000_000}


def write_long_json(folder: Path) -> None:
    with gzip.open(folder / "a.jsonl.gz", "wt", compresslevel=1) as out:
        out.writelines(json.dumps(record) + "\n" for record in long_records())


def write_long_csv(folder: Path) -> None:
    with gzip.open(folder / "a.csv.gz", "wt", compresslevel=1) as out:
        out.write("ts,lon,lat,note\n")
        out.writelines(",".join(map(str, record.values())) + "\n" for record in long_records())


def write_avro(folder: Path, more: Record, records: Iterator[Record]) -> None:
    types = {"ts": "long", "lon": "double", "lat": "double"} | more
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    with (folder / "a.avro").open("wb") as out:
        schema = {"type": "record", "name": "Event", "fields": fields}
        fastavro.writer(out, schema, records, "deflate", codec_compression_level=1)


def write_long_avro(folder: Path) -> None:
    write_avro(folder, {"note": "string"}, long_records())


def write_wide_avro(folder: Path) -> None:
    """Fastavro takes minutes over so many fields, so the blocks of 1,000 records are repeated."""
    more: Record = {f"c{i}": ["null", "double"] for i in range(WIDE_COLUMNS)}
    times = (START_S + n for n in range(1000))
    write_avro(folder, more, ({"ts": time, "lon": 10.0, "lat": 50.0} for time in times))
    contents = (folder / "a.avro").read_bytes()
    header, marker, blocks = contents.partition(contents[-SYNC_MARKER_BYTES:])
    (folder / "a.avro").write_bytes(header + marker + blocks * (WIDE_ROWS // 1000))


def write_wide_csv(folder: Path) -> None:
    """Most values are missing, so that a row is far larger decoded than as text."""
    with gzip.open(folder / "a.csv.gz", "wt", compresslevel=1) as out:
        out.write("ts,lon,lat" + "".join(f",c{i}" for i in range(WIDE_COLUMNS)) + "\n")
        for n in range(WIDE_ROWS):
            values = ",1.5" * WIDE_COLUMNS if n % 1000 == 0 else "," * WIDE_COLUMNS
            out.write(f"{START_S + n // 100},10,50{values}\n")


def main() -> None:
    few_s, many_s = ledger_cpu_s(FILES), ledger_cpu_s(10 * FILES)
    Result(
        "CPU for ten times as many moved and replaced input files",
        many_s / few_s,
        at_most=13,
        detail=f"{many_s:.2f} s for {10 * FILES:,} files against {few_s:.2f} s for {FILES:,}",
    ).report()

    for what, write in [
        (f"{LONG_RECORDS:,} JSON lines of 1 MB", write_long_json),
        (f"{LONG_RECORDS:,} CSV lines of 1 MB", write_long_csv),
        (f"{LONG_RECORDS:,} Avro records of 1 MB", write_long_avro),
        (f"{WIDE_ROWS:,} CSV rows of {WIDE_COLUMNS:,} columns", write_wide_csv),
        (f"{WIDE_ROWS:,} Avro records of {WIDE_COLUMNS:,} columns", write_wide_avro),
    ]:
        with scratch_folder(2e9) as folder:
            (folder / "in").mkdir()
            write(folder / "in")
            usage = ingest(folder)
        Result(
            f"Peak memory for {what}, MB",
            usage.peak_bytes / 1e6,
            at_most=1000,
            detail=f"{usage.cpu_s:.1f} s of CPU",
        ).report()


if __name__ == "__main__":
    main()
