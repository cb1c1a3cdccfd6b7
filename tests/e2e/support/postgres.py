"""A server that speaks PostgreSQL's protocol, and a client that sends bare messages."""

import json
import re
import socket
import struct

import psycopg

from support.server import Server
from support.waiting import wait_until

ENDLESS = "select count(*) from range(1000000) a, range(1000000) b where a.range + b.range = 7"
PASSWORDS = {name: f"{name}-0123456789abcdef" for name in ("planner", "city", "pusher")}
TOKENS = {
    "planner": {"token": PASSWORDS["planner"]},
    "city": {"token": PASSWORDS["city"], "tables": ["per_cell"]},
    "pusher": {"token": PASSWORDS["pusher"], "rights": ["push"]},
}
VIEWS = {"per_cell": {"sql": "select cell_id, count(*) as samples from events group by 1"}}


class Postgres(Server):
    """Serves a support.sql.World, with these keys in the section `server`."""

    def __init__(self, world, **section):
        config = world.folder / f"server-{id(self)}.yaml"
        section = {"postgres": "127.0.0.1:0", "tokens": TOKENS} | section
        config.write_text(json.dumps(world.settings | {"views": VIEWS, "server": section}))
        super().__init__(world.geosluice.start("serve", config, "--listen", "127.0.0.1:0"))
        self.token = PASSWORDS["planner"] if section["tokens"] else None
        self.sql_port = int(re.search(r"can connect to \S+:(\d+)", self.process.stderr)[1])

    def uri(self, user="planner", scheme="postgresql"):
        return f"{scheme}://{user}:{PASSWORDS[user]}@127.0.0.1:{self.sql_port}/geosluice"

    def login(self, user="planner", autocommit=True, **options):
        return psycopg.connect(self.uri(user), autocommit=autocommit, **options)

    def wait_for_queries(self, count):
        line = f"\ngs_queries_running {count}\n"
        wait_until(lambda: line in self.get("/metrics", token=self.token).text, f"{count} queries")


class BareClient:
    """For what no driver sends. It needs a server without tokens."""

    def __init__(self, server, startup=b"\0\3\0\0user\0me\0\0"):
        self.socket = socket.create_connection(("127.0.0.1", server.sql_port), timeout=60)
        self.stream = self.socket.makefile("rb")
        self.send(b"", startup)
        self.greeting = self.answers()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, kind, body=b""):
        self.socket.sendall(kind + struct.pack("!i", len(body) + 4) + body)

    def answers(self):
        """Each type and body, up to ReadyForQuery or the end of the connection."""
        found = []
        while head := self.stream.read(5):
            kind, size = struct.unpack("!ci", head)
            found.append((kind.decode(), self.stream.read(size - 4)))
            if kind == b"Z":
                break
        return found

    def kinds(self):
        return "".join(kind for kind, _ in self.answers())
