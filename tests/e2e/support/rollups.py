"""What a rollup should hold, worked out row by row, and events that put it to the test."""

import datetime as dt
import math
from collections import Counter, defaultdict
from zoneinfo import ZoneInfo

import pytest

from support.events import event


def measurement(serial, start_ms, span_ms):
    """Times jump about within the span, so that any run of serials has late events."""
    return event(
        serial,
        ts=start_ms + serial * 2_654_435_761 % span_ms,
        lon=10.998 + serial * 7 % 41 / 10_000 + 0.00005,
        lat=50.5 + serial * 11 % 13 / 10_000,
        tech=["LTE", "5G", None][serial % 3],
        rsrp=None if serial % 7 == 0 else -125 + serial * 37 % 131 / 2,
    )


def period_start(time, rollup):
    local = time.astimezone(ZoneInfo(rollup.get("time_zone", "UTC")))
    start = local.replace(minute=0, second=0, microsecond=0)
    if rollup.get("every", "").endswith("m"):
        start = start.replace(minute=local.minute - local.minute % int(rollup["every"][:-1]))
    if rollup.get("every") == "day":
        start = start.replace(hour=0, fold=0)
    return start.astimezone(dt.UTC), local.date()


def figures_of(name, values, options):
    count = len(values)
    figures = {
        "sum": lambda: math.fsum(values),
        "min": lambda: min(values),
        "max": lambda: max(values),
        "mean": lambda: math.fsum(values) / count,
    }
    counts = {"count": count}
    if options.get("mean") == "power":
        power = math.fsum(10 ** (value / 10) for value in values)
        figures |= {
            "power_sum": lambda: power,
            "power_mean": lambda: 10 * math.log10(power / count),
        }
    if "above" in options:
        counts["above"] = sum(value > options["above"] for value in values)
        figures["share_above"] = lambda: counts["above"] / count
    if "percentiles" in options:
        width = options.get("bin", 1)
        edges = sorted(value // width * width for value in values)
        counts["histogram"] = sorted(Counter(edges).items())
        for p in options["percentiles"]:
            figures[f"p{p}"] = lambda p=p: edges[max(math.ceil(p * count / 100), 1) - 1]
    reals = {
        key: pytest.approx(f(), rel=1e-9, abs=0 if key == "power_sum" else 1e-9) if count else None
        for key, f in figures.items()
    }
    return {f"{name}_{key}": value for key, value in (counts | reals).items()}


def key_columns(rollup):
    """A grid is compared with the events' own column for it."""
    grid = [rollup["grid"].split(":")[0]] if "grid" in rollup else []
    return grid + rollup.get("by", [])


def group_by(events, rollup):
    groups = defaultdict(list)
    for row in events:
        at_site = row.get("inferred") == "position" and not rollup.get("site_positions")
        if "grid" not in rollup or (row["longitude"] is not None and not at_site):
            keys = (row.get(name) for name in key_columns(rollup))
            groups[*period_start(row["event_time"], rollup), *keys].append(row)
    wanted = {
        key: {
            "samples": len(rows),
            "first_event_time": min(row["event_time"] for row in rows),
            "last_event_time": max(row["event_time"] for row in rows),
        }
        for key, rows in groups.items()
    }
    for name, options in rollup.get("kpis", {}).items():
        for key, rows in groups.items():
            values = [row[name] for row in rows if row.get(name) is not None]
            wanted[key] |= figures_of(name, values, options)
    return wanted


def assert_is_group_by(rows, events, rollup, began_in_release=False):
    """`rows` and `events` are lists of dicts. Groups that 0.1.0 stored have no event times."""
    wanted = group_by(events, rollup)
    names = ["event_time", "local_date", *key_columns(rollup)]
    found = {tuple(row.get(name) for name in names): row for row in rows}
    assert len(found) == len(rows), "a group has two rows"
    assert found.keys() == wanted.keys()
    for key, figures in wanted.items():
        if began_in_release and found[key].get("first_event_time") is None:
            del figures["first_event_time"], figures["last_event_time"]
        assert {name: found[key][name] for name in figures} == figures, key
