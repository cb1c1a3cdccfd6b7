"""Writes the inputs that the fuzzer starts from: seeds.py FOLDER."""

import gzip
import io
import json
import struct
import sys
from decimal import Decimal
from pathlib import Path

import fastavro

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
FIELDS = {
    "ts": ({"type": "long", "logicalType": "timestamp-millis"}, 1_750_000_000_000),
    "lon": ("double", 10.5),
    "lat": (["null", "float"], 50.5),
    "tags": ({"type": "array", "items": ["null", "string", "long"]}, ["a", None, 7]),
    "more": ({"type": "map", "values": MONEY}, {"k": Decimal("1.25")}),
    "kind": ({"type": "enum", "name": "Kind", "symbols": ["A", "B"]}, "B"),
    "id": ({"type": "fixed", "name": "Id", "size": 2}, b"xy"),
}
SCHEMA = {
    "type": "record",
    "name": "Event",
    "fields": [{"name": name, "type": kind} for name, (kind, _) in FIELDS.items()],
}
RECORD = {name: value for name, (_, value) in FIELDS.items()}

CSV = b'Log\ntime;lon;lat;n\r\n01/02/2024 10:00;"10,5";50,5;"a ""b""\nc"\r\n\r\n13/02/2024;-;;'
JSON = (
    b'{"ts":1750000000,"at":{"lon":1,"lat":2.5},"a":[1,"x"]}\n{"ts":"2025-01-01","lon":1,"lat":2}\n'
)
STAC = {
    "type": "Feature",
    "stac_version": "1.0.0",
    "id": "a",
    "geometry": {"type": "Polygon", "coordinates": [[[179, 0], [-179, 0], [179, 1], [179, 0]]]},
    "properties": {"datetime": "2025-01-01T00:00:00Z"},
    "assets": {},
}
MTL = b'GROUP = LANDSAT_METADATA_FILE\n GROUP = A\n  B = "c"\n END_GROUP = A\nEND_GROUP = X\nEND\n'
TEXTS = [
    b"2019.12.14_10.16.30",
    b"Fri, 18 Jul 2025 10:00:00.5 PM +01:00",
    b"POLYGON ((170 0, 180 0, 175 5), (174 1, 176 1, 175 2)), LINESTRING (0 0, 1 1e1)",
    b"select 'a;''b', $x$;$x$ /* ; */ from \"t\"; -- c",
    b"a < 10 AND NOT (b LIKE 'x%' OR c IN (1, 2)) AND S_INTERSECTS(geometry, POINT(1 2))",
]


def avro(write, *arguments, **options):
    out = io.BytesIO()
    write(out, SCHEMA, *arguments, **options)
    return out.getvalue()


def message(kind, *parts):
    body = b"".join(parts)
    return kind + struct.pack("!i", len(body) + 4) + body


def bound(oid, is_binary, value):
    """A Parse and a Bind of one parameter."""
    parse = message(b"P", b"s\0select $1, 1 = any($1)\0", struct.pack("!hi", 1, oid))
    head = struct.pack("!3hi", 1, is_binary, 1, len(value))
    return parse + message(b"B", b"p\0s\0", head, value, b"\0\0") + message(b"E", b"p", bytes(5))


POSTGRES = [
    bound(1700, True, struct.pack("!6h", 2, 0, 0, 2, 12, 5000)),
    bound(1016, True, struct.pack("!6iq", 1, 0, 20, 1, 1, 8, 7)),
    bound(0, False, b'{"a \\"b",NULL, c}'),
    bound(17, False, b"\\x00ff"),
    *(bound(oid, True, bytes(8)) for oid in (701, 1083, 1184)),
    bound(1186, True, bytes(16)),
    message(b"p", b"n,,n=,r=abc") + message(b"p", b"c=biws,r=abc,p=AAAA"),
    *(
        message(b"Q", sql, b"\0") + message(b"D", b"P\0") + message(b"S")
        for sql in [
            b"begin isolation level serializable",
            b"set local statement_timeout to '5s'",
            b'declare "c" no scroll cursor with hold for select 1',
            b"fetch forward 5 from c",
            b"show time zone",
            b"select version(), current_setting('jit') from public.events",
            b"select 'a'::regclass from pg_catalog.pg_class, f(1) g where a ~ 'b' collate c"
            b" and d = any(e.f)",
        ]
    ),
]

samples = Path(__file__).resolve().parents[3] / "shared/data/catalog"
small_samples = [p for p in samples.rglob("*") if p.is_file() and p.stat().st_size < 30_000]
containers = [avro(fastavro.writer, [RECORD] * 2, codec=codec) for codec in ("null", "deflate")]
SEEDS = {
    "file": [CSV, JSON, gzip.compress(CSV), b"ts,lon,lat\n1750000000,1,2\n", *containers],
    "json": [JSON],
    "avro": [json.dumps(SCHEMA).encode() + b"\0" + avro(fastavro.schemaless_writer, RECORD)],
    "scene": [json.dumps(STAC).encode(), MTL, *(path.read_bytes() for path in small_samples)],
    "text": TEXTS,
    "postgres": POSTGRES,
}
for parser, seeds in SEEDS.items():
    folder = Path(sys.argv[1], parser)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
