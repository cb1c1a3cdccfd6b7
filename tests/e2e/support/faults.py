"""What can befall a Cluster. Each fault strikes from outside while events flow, and then ends."""

import contextlib
import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

from support import proxy, segments
from support.cluster import BURST_EVERY_S, SESSION_MS
from support.waiting import wait_until

# The requests of a commit, each with a part of its file's name, by where the table is known.
WRITES = {
    "data file": ("CREATE", "/data/"),
    "reject file": ("CREATE", "/rejects/"),
    "manifest": ("CREATE", "/files-"),
    "manifest list": ("CREATE", "/snap-"),
    "reveal of rejects": ("RENAME", "/rejects/"),
}
SWAPS = {
    None: {
        "new version": ("CREATE", "/metadata/."),
        "swap": ("RENAME", ".metadata.json"),
        "version hint": ("RENAME", "version-hint"),
    },
    "hive": {
        "new version": ("CREATE", ".metadata.json"),
        "lock": ("lock", ""),
        "swap": ("alter_table_with_environment_context", "previous_metadata_location"),
        "unlock": ("unlock", ""),
    },
    "rest": {"swap": ("POST", "/tables/events")},
}


def steps(metastore):
    return WRITES | SWAPS[metastore]


def strike(cluster, step, fault):
    """Has `fault(worker, exchange)` handle the first request for `step`; returns that worker."""
    op, file = steps(cluster.metastore and cluster.metastore.kind)[step]
    first, victims = threading.Lock(), []

    def handle(worker, exchange):
        if exchange.is_for_standby() or not first.acquire(blocking=False):
            return proxy.relay(exchange)
        try:
            fault(worker, exchange)
        finally:
            victims.append(worker)

    for worker in cluster.workers:
        worker.inject(partial(handle, worker), op=op, file=file, times=float("inf"))
    cluster.send_until(first.locked, f"a request for the {step}")
    cluster.wait_until(lambda: victims, f"the fault at the {step}")
    for worker in cluster.workers:
        worker.heal()
    return victims[0]


def outlast_session(cluster):
    for _ in range(2):
        cluster.send()
        time.sleep(0.75 * SESSION_MS / 1000)


def kill_at(cluster, step, after):
    def kill(worker, exchange):
        if after:
            exchange.forward()
        worker.process.kill()

    strike(cluster, step, kill).start()


def freeze_at(cluster, step):
    """The others take over its partitions and commit; only then does its request arrive."""

    def freeze(worker, exchange):
        worker.process.signal(signal.SIGSTOP)
        try:
            time.sleep(2 * SESSION_MS / 1000)
            proxy.relay(exchange)
        finally:
            worker.process.signal(signal.SIGCONT)

    strike(cluster, step, freeze)


def break_request(cluster, step, how):
    strike(cluster, step, lambda _, exchange: how(exchange))


def busy_worker(cluster):
    cluster.send()
    time.sleep(cluster.random.random() * 0.2)
    return cluster.random.choice(cluster.workers)


def kill(cluster):
    worker = busy_worker(cluster)
    worker.process.kill()
    worker.start()


def freeze(cluster):
    worker = busy_worker(cluster)
    worker.process.signal(signal.SIGSTOP)
    outlast_session(cluster)
    worker.process.signal(signal.SIGCONT)


def leave_and_join(cluster):
    worker = strike(cluster, "data file", lambda _, exchange: proxy.relay(exchange))
    worker.process.stop()
    cluster.send()
    worker.start()


def damage_store(cluster):
    worker = strike(cluster, "swap", lambda worker, _: worker.process.kill())
    files = sorted(p for p in worker.store.rglob("*") if p.is_file() and not p.is_symlink())
    for path in cluster.random.sample(files, cluster.random.randint(1, len(files))):
        contents = path.read_bytes()
        kept = cluster.random.randint(0, len(contents))
        noise = cluster.random.randbytes(cluster.random.choice([0, len(contents) - kept]))
        path.write_bytes(contents[:kept] + noise)
    worker.start()


def refuse_writes(cluster, begin, end):
    """Lasts until a worker has said that it is waiting."""

    def complaints():
        return sum(w.process.stderr.count("waiting, and losing nothing") for w in cluster.workers)

    begin()
    before = complaints()
    cluster.send_until(lambda: complaints() > before, "a worker to stall")
    end()


def fill_disk(cluster):
    """The operator reclaims what can be, which must not wait for space, and then adds some."""

    def set_quota(size):
        cluster.hdfs.call("PUT", cluster.location, "SETQUOTA", storagespacequota=size)

    def make_room():
        # It reads every small file, which takes a while late in a long run.
        upkeep = cluster.geosluice.start("maintain", cluster.workers[0].config)
        upkeep.wait_until(lambda: upkeep.popen.poll() is not None, timeout_s=280)
        set_quota(-1)

    refuse_writes(cluster, partial(set_quota, 1), make_room)


def enter_safe_mode(cluster):
    switch = partial(cluster.services, "safemode")
    refuse_writes(cluster, partial(switch, "on"), partial(switch, "off"))


def upset_server(cluster, command):
    with ThreadPoolExecutor() as pool:
        upset = pool.submit(cluster.services, *command)
        while wait([upset], timeout=BURST_EVERY_S).not_done:
            cluster.send()
        upset.result()


def add_partition(cluster):
    cluster.send()
    added = cluster.kafka.add_partition(cluster.topic)
    cluster.partitions += 1
    assert cluster.producer.flush(120) == 0
    cluster.start_producer()
    cluster.send([added, added])


def truncate_log(cluster):
    """A partition loses a burst that the table has, and gets more than that in its place."""
    partition = cluster.random.randrange(cluster.partitions)
    segment = segments.segment_of(cluster.services, cluster.topic, partition)
    kept = len(segments.batches_of(segment))
    cluster.send([partition, partition])
    cluster.check()

    # Frozen workers find the log longer than it was, and the others may find it shorter.
    frozen = cluster.workers if cluster.random.random() < 0.5 else []
    for worker in frozen:
        worker.process.signal(signal.SIGSTOP)
    segments.truncate(cluster.services, {segment: segments.batches_of(segment)[kept]})
    cluster.start_producer()
    for _ in range(2):
        cluster.send([partition, partition])
    assert cluster.producer.flush(120) == 0
    for worker in frozen:
        worker.process.signal(signal.SIGCONT)

    def has_stopped(process):
        return process.popen.poll() == 1 and "--skip-gap" in process.stderr

    wait_until(lambda: any(has_stopped(w.process) for w in cluster.workers), "the gap", 120)
    for options in (["--skip-gap"], []):
        for worker in cluster.workers:
            worker.process.kill()
            worker.start(*options)
        cluster.check()


def delete_exchange(cluster):
    """One of its topics or both, with rows on their way. Ends when there is a new one."""

    def exchange():
        with contextlib.suppress(FileNotFoundError):
            return json.loads(cluster.load().properties["geosluice.checkpoint"]).get("exchange")

    lost = cluster.wait_until(exchange, "the exchange")
    busy_worker(cluster)
    names = [lost[topic]["name"] for topic in ("rows", "state")]
    deletions = cluster.kafka.admin.delete_topics(
        cluster.random.sample(names, cluster.random.randint(1, 2))
    )
    for deletion in deletions.values():
        deletion.result()
    cluster.send_until(lambda: exchange() not in (None, lost), "a new exchange")


def of_topics(has_exchange):
    faults = [add_partition, truncate_log, *([delete_exchange] if has_exchange else [])]
    return {fault.__name__: fault for fault in faults}


def of_requests(metastore):
    ways = [proxy.drop_request, proxy.lose_reply, proxy.cut_upload]
    return {
        f"{how.__name__} at the {step}": partial(break_request, step=step, how=how)
        for step, (op, _) in steps(metastore).items()
        for how in ways
        if op == "CREATE" or how is not proxy.cut_upload
    }


def of_workers(metastore):
    faults = {fault.__name__: fault for fault in (kill, freeze, leave_and_join, damage_store)}
    for step in steps(metastore):
        faults[f"kill before the {step}"] = partial(kill_at, step=step, after=False)
        faults[f"kill after the {step}"] = partial(kill_at, step=step, after=True)
    for step in ("data file", *SWAPS[metastore]):
        faults[f"freeze at the {step}"] = partial(freeze_at, step=step)
    return faults


def restart_metastore(cluster):
    service = cluster.metastore.SERVICES[cluster.metastore.kind][0]
    upset_server(cluster, ("stop", service))
    upset_server(cluster, ("start", service))


def of_servers(metastore):
    commands = [("restart", "kafka"), ("restart", "namenode"), ("failover",)]
    faults = {" ".join(command): partial(upset_server, command=command) for command in commands}
    others = [fill_disk, enter_safe_mode, *([restart_metastore] if metastore else [])]
    return faults | {fault.__name__: fault for fault in others}
