"""Three workers on real Kafka and a real HDFS pair, under seeded faults.

GEOSLUICE_FAULTS asks for a long run of that many faults, and GEOSLUICE_SEED for another order.
"""

import os
import random
from collections import Counter

import pytest
from support import faults
from support.cluster import Cluster
from support.metastores import Metastore
from support.services import Services

LONG_RUN = int(os.environ.get("GEOSLUICE_FAULTS", 0))
SEED = int(os.environ.get("GEOSLUICE_SEED", 1))

ALWAYS = ["kill before the swap", "kill after the swap", "lose_reply at the swap", "damage_store"]
BY_NAME = ["drop_request at the swap", "freeze at the swap"]
# Each has sections for the config, the kind of metastore, and faults that a short run must have.
MODES = {
    "shared": (
        {},
        None,
        ["freeze at the swap", "failover", "fill_disk", "leave_and_join", "truncate_log"],
    ),
    "exchange": (
        {"balance": {"exchange": True, "partitions": 4, "keep": "1s"}},
        None,
        ["freeze", "restart kafka", "add_partition", "delete_exchange"],
    ),
    "hive": ({}, "hive", [*BY_NAME, "lose_reply at the lock", "lose_reply at the unlock"]),
    "rest": ({}, "rest", BY_NAME),
}


def choose_faults(chance, metastore, has_exchange, required):
    """Gives names and faults. A long run has every fault at least once."""
    kinds = [of(metastore) for of in (faults.of_requests, faults.of_workers, faults.of_servers)]
    kinds.append(faults.of_topics(has_exchange))
    every = {name: fault for kind in kinds for name, fault in kind.items()}
    names = list(every) if LONG_RUN else ALWAYS + required
    while len(names) < LONG_RUN:
        # A fault of a server or a topic takes ten times as long as one of a request.
        [kind] = chance.choices(kinds, [68, 22, 2, 8])
        names.append(chance.choice(list(kind)))
    if not LONG_RUN:
        names += chance.sample(list(kinds[0]), 3)
    return [(name, every[name]) for name in chance.sample(names, LONG_RUN or len(names))]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with Services(tmp_path_factory.mktemp("servers")).running("kafka", "hdfs-ha") as services:
        yield services


@pytest.mark.timeout(600 + 30 * LONG_RUN)
@pytest.mark.parametrize("mode", MODES)
def test_each_event_is_there_once_after_every_fault(geosluice, servers, mode):
    chance = random.Random(f"{SEED} {mode}")
    settings, metastore, required = MODES[mode]
    chosen = choose_faults(chance, metastore, "balance" in settings, required)
    with (
        servers.running(Metastore.SERVICES[metastore][0] if metastore else "kafka"),
        Cluster(geosluice, servers, SEED, settings, metastore=metastore) as cluster,
    ):
        cluster.send()
        cluster.check()
        for number, (name, fault) in enumerate(chosen, 1):
            print(f"{mode}, seed {SEED}, fault {number}: {name}", flush=True)
            fault(cluster)
            cluster.check()
        cluster.finish()
    counts = Counter(name for name, _ in chosen)
    print(f"{cluster.sent} events survived {len(chosen)} faults: {dict(counts)}")
