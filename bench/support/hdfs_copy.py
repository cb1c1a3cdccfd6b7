"""Copies the current snapshot of a local table to HDFS: far quicker than ingesting it again."""

import getpass
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

import fastavro


def upload(webhdfs: str, location: str, contents: bytes) -> None:
    path = quote(urlsplit(location).path)
    url = f"{webhdfs}/webhdfs/v1{path}?op=CREATE&noredirect=true&user.name={getpass.getuser()}"
    with urlopen(Request(url, method="PUT")) as reply:
        datanode = json.load(reply)["Location"]
    headers = {"Content-Type": "application/octet-stream"}
    urlopen(Request(datanode, contents, headers, method="PUT")).close()


def read(location: str) -> bytes:
    return Path(location.removeprefix("file://")).read_bytes()


def edited_avro(contents: bytes, edit: Callable[[Any], None]) -> bytes:
    reader = fastavro.reader(io.BytesIO(contents))
    records = list(reader)
    for record in records:
        edit(record)
    out = io.BytesIO()
    schema = json.loads(reader.metadata["avro.schema"])
    fastavro.writer(out, schema, records, reader.codec, metadata=reader.metadata)
    return out.getvalue()


def copy_table(folder: Path, webhdfs: str, target: str) -> int:
    """Returns the size of the copy's metadata: of all its files but the data files."""
    version = (folder / "metadata/version-hint.text").read_text()
    current = f"metadata/v{version}.metadata.json"
    text = (folder / current).read_text()
    table = json.loads(text)
    source: str = table["location"]
    sizes = []

    def put_metadata(location: str, contents: bytes) -> None:
        upload(webhdfs, location.replace(source, target), contents)
        sizes.append(len(contents))

    def copy_data(entry: Any) -> None:
        location = entry["data_file"]["file_path"]
        entry["data_file"]["file_path"] = location.replace(source, target)
        if entry["status"] != 2:  # deleted
            upload(webhdfs, location.replace(source, target), read(location))

    def copy_manifest(entry: Any) -> None:
        location = entry["manifest_path"]
        put_metadata(location, edited_avro(read(location), copy_data))
        entry |= {"manifest_path": location.replace(source, target), "manifest_length": sizes[-1]}

    [manifests] = (
        snapshot["manifest-list"]
        for snapshot in table["snapshots"]
        if snapshot["snapshot-id"] == table["current-snapshot-id"]
    )
    put_metadata(manifests, edited_avro(read(manifests), copy_manifest))
    put_metadata(f"{source}/{current}", text.replace(source, target).encode())
    put_metadata(f"{source}/metadata/version-hint.text", version.encode())
    return sum(sizes)
