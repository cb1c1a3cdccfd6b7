"""A provider's web server on loopback, and a catalog to take its records in."""

import json
import subprocess
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from support.mock_server import MockServer


@dataclass
class Request:
    path: str
    query: dict
    headers: Message
    body: dict | None
    time: float


class Publisher(MockServer):
    """`pages` maps a path to its reply, or to a function from the request to that.

    A reply is JSON, bytes, a status, or (status, headers, JSON or bytes).
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.requests = {}, []

    def asked(self, path):
        return [request for request in self.requests if request.path == path]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        request = Request(url.path, query, self.headers, json.loads(sent or "null"), time.time())
        self.server.requests.append(request)
        reply = self.server.pages.get(url.path, 404)
        reply = reply(request) if callable(reply) else reply
        if not isinstance(reply, tuple):
            reply = (reply, {}, b"") if isinstance(reply, int) else (200, {}, reply)
        status, headers, body = reply
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def sign(token, folder, *fields):
    """The headers of a message, by OpenSSL's command."""
    provider, secret = token.split(".")
    (folder / "key.der").write_bytes(bytes.fromhex("302e020100300506032b657004220420" + secret))
    (folder / "signed").write_text("\0".join(fields))
    command = "openssl pkeyutl -sign -rawin -keyform DER -inkey key.der -in signed"
    signature = subprocess.run(command.split(), cwd=folder, capture_output=True, check=True).stdout
    return {"provider": provider, "signature": signature.hex()}


class Intake:
    """A config with a catalog, and the commands that work on it."""

    def __init__(self, geosluice, write_config, read_table, server=None, **catalog):
        self.geosluice, self._read_table = geosluice, read_table
        self.location = geosluice.folder / "catalog"
        settings = {"catalog": {"location": "catalog"} | catalog}
        self.config = write_config(settings | ({"server": server} if server else {}))

    def __call__(self, command, *arguments, **options):
        return self.geosluice("catalog", *command.split(), self.config, *arguments, **options)

    def register(self, name, *options, collection="*"):
        """Returns the token."""
        return self("provider add", name, "--collection", collection, *options).stdout.strip()

    def lines(self, command, *arguments):
        return list(map(json.loads, self(command, *arguments, "--json").stdout.splitlines()))

    def journal(self, kind="item"):
        """Every row that was ever appended, in order, as PyIceberg reads them."""
        rows = self._read_table(self.location).sort_by("revision").to_pylist()
        return [row for row in rows if row["kind"] == kind]

    def ids(self):
        return sorted(row["id"] for row in self.journal())
