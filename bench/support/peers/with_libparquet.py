"""The floor: Arrow's Parquet library reads the events and writes them, untagged and unsorted."""

import pyarrow as pa

from support.peers.job import given_job
from support.peers.pieces import time_in_pieces


def unchanged(events: pa.Table) -> pa.Table:
    return events


if __name__ == "__main__":
    time_in_pieces(given_job(), unchanged)
