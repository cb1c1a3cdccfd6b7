"""An OpenSearch node, and a proxy in front of it."""

import http.client
import json
import uuid
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from support.mock_server import MockServer


class OpenSearch:
    """One test's share of a node: the indexes whose names start with `prefix`."""

    def __init__(self, url):
        self.url, self.prefix = url, f"test{uuid.uuid4().hex[:12]}"

    def settings(self, **more):
        """The value of `catalog.opensearch`."""
        return {"url": self.url, "index_prefix": self.prefix} | more

    def send(self, method, path, body=b""):
        """Gives the status and the body of the reply."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=90)
        try:
            connection.request(method, path, body or None, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def __call__(self, method, path, body=None):
        status, reply = self.send(method, path, json.dumps(body).encode() if body else b"")
        assert status < 300, reply
        return json.loads(reply)

    def indexes(self):
        return sorted(self("GET", f"/{self.prefix}-*/_alias"))

    def delete_indexes(self):
        for name in self.indexes():
            self("DELETE", f"/{name}")


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    def documents(self):
        """The two lines of each document of a bulk request."""
        lines = self.body.splitlines(keepends=True) if "/_bulk" in self.path else []
        return [action + source for action, source in zip(lines[::2], lines[1::2], strict=True)]


class Gateway(MockServer):
    """Passes requests on to a node, unless `intercept(request)` gives a status and a body.

    With an SSLContext it speaks TLS, as a node with the security plugin does.
    """

    def __init__(self, node, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.node, self.intercept = node, lambda _: None

    def forward(self, request):
        return self.node.send(request.method, request.path, request.body)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, sent)
        status, body = self.server.intercept(request) or self.server.forward(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def do_PUT(self):
        self.do_GET()

    def log_message(self, *_):
        pass
