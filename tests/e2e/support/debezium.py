"""Change events, as Debezium's PostgreSQL connector writes them."""

import base64
import json

CHANGED_MS = 1_710_400_000_000


def change(op, row, schema=None):
    """With `schema`, the fields of the row, it is inside Kafka Connect's envelope."""
    payload = {
        "before": row if op in "ud" else None,
        "after": None if op in "dt" else row,
        "source": {"connector": "postgresql", "ts_ms": CHANGED_MS, "table": "measurements"},
        "op": op,
        "ts_ms": CHANGED_MS + 500,
    }
    if not schema:
        return payload
    rows = [{"type": "struct", "fields": schema, "field": name} for name in ("before", "after")]
    return {"schema": {"type": "struct", "fields": rows}, "payload": payload}


def field(name, kind, logical=None, **parameters):
    described = {"type": kind, "optional": True, "name": logical, "field": name}
    return described | ({"parameters": parameters} if parameters else {})


def unscaled(number):
    """A decimal's digits, as Connect writes them."""
    return base64.b64encode(number.to_bytes(8, signed=True)).decode()


def as_values(changes):
    """None stays None, which is a tombstone."""
    return [each and json.dumps(each).encode() for each in changes]
