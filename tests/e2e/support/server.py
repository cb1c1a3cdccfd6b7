"""A running `geosluice serve`, and a client for it."""

import http.client
import json
import re
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import pytest


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


class Server:
    """`process` is a `serve`, or a `run --listen`, that has just been started."""

    def __init__(self, process):
        self.process = process
        self.url = process.wait_until(lambda: re.search(r"listening on (\S+)\n", process.stderr))[1]
        self.port = urlsplit(self.url).port
        self.tls = None

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=None, *, params=None, token=None, headers=(), status=200):
        """Expects that status, or any if it is None. A dict or a list is sent as JSON."""
        headers = dict(headers)
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = self.connect()
        try:
            connection.request(
                method, path + (f"?{urlencode(params)}" if params else ""), body, headers
            )
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        assert status in (None, reply.status), f"{reply.status}: {reply.body[:2000]}"
        return reply

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body, **options):
        return self.request("POST", path, body, **options)

    def query(self, sql, **options):
        return self.post("/api/query", {"sql": sql}, **options).json()

    def one(self, sql):
        """The only row of a query."""
        [row] = self.query(sql)
        return row


@pytest.fixture
def serve(geosluice):
    """`serve(config)` starts a server on a free port; `command="run"` runs the pipeline too."""

    def start(config, command="serve", env=None):
        return Server(geosluice.start(command, config, "--listen", "127.0.0.1:0", env=env))

    return start
