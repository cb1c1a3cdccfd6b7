"""An HTTP proxy that stands before WebHDFS and breaks chosen exchanges."""

import contextlib
import getpass
import http.client
import json
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from support import hdfs

REDIRECT_MARK = "&redirected-to="


class Exchange(BaseHTTPRequestHandler):
    """One request. A fault is a function that is given it, and answers it or does not."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_request(self):
        self.target, _, number = self.path.partition(REDIRECT_MARK)
        self.redirected = bool(number)
        self.upstream = self.server.upstreams[int(number or 0)]
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = urlsplit(self.target)
        query = {name: values[0] for name, values in parse_qs(parts.query).items()}
        self.op = query.get("op")
        self.file = query.get("destination") or unquote(parts.path).removeprefix("/webhdfs/v1")
        self.close_connection = True
        with contextlib.suppress(OSError, http.client.HTTPException):
            (self.server.fault_for(self) or relay)(self)

    do_GET = do_PUT = do_POST = do_DELETE = handle_request

    def log_message(self, *_):
        pass

    def forward(self, sent_bytes=None):
        """Passes the request on, or only that much of its body; returns code, headers and body."""
        with contextlib.closing(http.client.HTTPConnection(self.upstream, timeout=60)) as server:
            headers = {"Content-Length": len(self.body), "Content-Type": "application/octet-stream"}
            server.request(self.command, self.target, self.body[:sent_bytes], headers)
            if sent_bytes is not None:
                # The server may have answered and hung up already.
                with contextlib.suppress(OSError):
                    server.sock.shutdown(socket.SHUT_WR)
            reply = server.getresponse()
            location = reply.getheader("Location") if reply.status == 307 else None
            headers = {"Location": self.server.through_proxy(location)} if location else {}
            return reply.status, headers, reply.read()

    def is_for_standby(self):
        """Such a request changes nothing, so breaking it would prove nothing."""
        probe = f"http://{self.upstream}/webhdfs/v1/?op=GETFILESTATUS&user.name={getpass.getuser()}"
        return not self.redirected and b"StandbyException" in hdfs.exchange("GET", probe)[2]

    def answer(self, code, headers, body, sent_bytes=None):
        self.send_response(code)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body[:sent_bytes])


def relay(exchange):
    exchange.answer(*exchange.forward())


def drop_request(exchange):
    """The server never hears of it."""


def lose_reply(exchange):
    """The server acts, and the client never hears of it."""
    exchange.forward()


def cut_upload(exchange):
    exchange.forward(sent_bytes=len(exchange.body) // 2)


def cut_reply(exchange):
    code, headers, body = exchange.forward()
    exchange.answer(code, headers, body, sent_bytes=len(body) // 2)


def refuse(exception="RetriableException", message="injected by the proxy", code=403):
    body = json.dumps({"RemoteException": {"exception": exception, "message": message}})
    return lambda exchange: exchange.answer(code, {}, body.encode())


OUTAGES = (drop_request, lose_reply, cut_upload, cut_reply, refuse())


@dataclass
class Rule:
    fault: object
    op: str | None
    file: str
    times: float
    hits: int = 0

    def matches(self, exchange):
        # Files move in the second of their two steps, and that is the one worth breaking.
        if self.op in ("CREATE", "OPEN") and not exchange.redirected:
            return False
        return (
            self.hits < self.times and self.op in (None, exchange.op) and self.file in exchange.file
        )


class Faults:
    """Makes a socket server on a free port one whose exchanges can be broken."""

    request_queue_size = 64

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.rules = []
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def inject(self, fault, op=None, file="", times=1):
        """Breaks the next `times` requests for `op` whose file, or new name, contains `file`.

        Returns the rule, whose `hits` says how often it was applied.
        """
        self.rules.append(Rule(fault, op, file, times))
        return self.rules[-1]

    def fault_for(self, exchange):
        with self._lock:
            for rule in self.rules:
                if rule.matches(exchange):
                    rule.hits += 1
                    return rule.fault
        return None


class FaultProxy(Faults, ThreadingHTTPServer):
    """Give the product `url` in place of the server's. Redirects lead back through the proxy."""

    def __init__(self, server_url):
        super().__init__(Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstreams = [urlsplit(server_url).netloc]

    def through_proxy(self, location):
        parts = urlsplit(location)
        with self._lock:
            if parts.netloc not in self.upstreams:
                self.upstreams.append(parts.netloc)
        number = self.upstreams.index(parts.netloc)
        return f"{self.url}{parts.path}?{parts.query}{REDIRECT_MARK}{number}"
