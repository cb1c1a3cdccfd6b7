"""Parquet and ORC files whose batches end early, or whose columns are read a few at a time.

bench/memory_wide_parquet.py measures the memory. These show that no value moves on the way.
"""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from support.events import START_MS


def events(rows, columns):
    place = {"lon": np.full(rows, 10.5), "lat": np.full(rows, 50.5)}
    return pa.table({"ts": START_MS + np.arange(rows), "serial": np.arange(rows)} | place | columns)


@pytest.fixture
def run(geosluice, write_config):
    def run_on(path, **options):
        config = write_config({"source": {"files": [path.name]}, "table": {"location": "events"}})
        return geosluice("run", config, **options)

    return run_on


@pytest.mark.parametrize("suffix", ["parquet", "orc"])
def test_values_that_grow_and_shrink_arrive_whole(run, read_table, tmp_path, suffix):
    sizes = [3] * 3000 + [400_000] * 200 + [0, 70] * 1500
    written = events(len(sizes), {"trace": [chr(97 + n % 26) * s for n, s in enumerate(sizes)]})
    path = tmp_path / f"in.{suffix}"
    if suffix == "orc":
        orc.write_table(written, path, stripe_size=30 << 20)
    else:
        # Too large to fetch whole, with pages both smaller and larger than one fetch.
        pq.write_table(written, path, use_dictionary=False, compression="none", write_batch_size=32)
    run(path)
    assert read_table(tmp_path / "events").sort_by("serial")["trace"] == written["trace"]


@pytest.mark.parametrize("suffix", ["parquet", "orc"])
def test_a_wide_row_group_goes_through_a_temporary_file(run, read_table, tmp_path, suffix):
    rows, width = (100_000, 90) if suffix == "parquet" else (20_000, 90)
    values = np.random.default_rng(1).random(rows + width)
    numbers = pa.array(values, mask=values < 0.01)
    columns = {f"c{i}": numbers.slice(i, rows) for i in range(width)}
    nested = {"cell": [{"pci": n, "beam": -n} for n in range(rows)]}
    written = events(rows, nested | columns | {"text": [str(n) * (n % 9) for n in range(rows)]})
    path = tmp_path / f"in.{suffix}"
    if suffix == "orc":
        orc.write_table(written, path, compression="zstd", compression_block_size=1 << 20)
    else:
        pq.write_table(written, path)

    assert "TMPDIR" in run(path, env={"TMPDIR": str(tmp_path / "absent")}, status=1).stderr
    run(path)
    stored = read_table(tmp_path / "events").sort_by("serial")
    assert all(stored[name] == written[name] for name in written.column_names[4:])
