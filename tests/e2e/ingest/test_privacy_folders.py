"""A file's path is stored as it is, so a partition's folder must not name a hashed id."""

import pytest
from support.events import event, write_csv

IMSI = "262011234567890"


@pytest.fixture
def configure(tmp_path, write_config):
    def write(folder):
        path = tmp_path / "in" / f"{folder}={IMSI}" / "day=1"
        path.mkdir(parents=True)
        write_csv(path / "a.csv", [event(0, imsi="1")])
        privacy = {"hash": ["imsi"], "hash_if_present": ["device.imei"], "key": "k" * 32}
        return write_config(
            {"source": {"files": ["in"]}, "table": {"location": "t"}, "privacy": privacy}
        )

    return write


@pytest.mark.parametrize("folder", ["imsi", "IMSI%20", "imsi_text", "device_imei"])
def test_a_folder_named_for_a_hashed_field_is_refused(geosluice, configure, tmp_path, folder):
    config = configure(folder)
    for command in ("validate", "run"):
        result = geosluice(command, config, status=78)
        assert "is a hashed field" in result.stderr
        assert IMSI not in result.stdout + result.stderr
    assert not (tmp_path / "t").exists()


def test_a_folder_named_for_another_field_is_read(geosluice, configure, tmp_path, read_table):
    geosluice("run", configure("imsi_count"))
    assert read_table(tmp_path / "t")["imsi_count"].to_pylist() == [IMSI]
