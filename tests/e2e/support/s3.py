"""MinIO, as Arrow's own client sees it, and a proxy to put before it."""

import contextlib
import hashlib
import hmac
import http.client
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode
from xml.etree import ElementTree

from pyarrow.fs import FileSelector, S3FileSystem


class Store:
    def __init__(self, services):
        self.services = services
        self.endpoint, self.secret = services["S3_ENDPOINT"], services["S3_SECRET_KEY"]
        self.host = self.endpoint.removeprefix("http://")
        keys = {"access_key": services["S3_ACCESS_KEY"], "secret_key": self.secret}
        self.settings = {"endpoint": self.endpoint} | keys
        self.env = {
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": keys["access_key"],
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": "",
        }
        self.iceberg_properties = {
            "s3.endpoint": self.endpoint,
            "s3.access-key-id": keys["access_key"],
            "s3.secret-access-key": self.secret,
            "s3.region": "us-east-1",
        }
        self.arrow = S3FileSystem(
            endpoint_override=self.endpoint, region="us-east-1", allow_delayed_open=True, **keys
        )

    def new_location(self, scheme="s3"):
        return f"{scheme}://warehouse/{uuid.uuid4().hex[:8]}"

    def write(self, location, contents):
        with self.arrow.open_output_stream(location.split("://")[1]) as file:
            file.write(contents)

    def read(self, location):
        return self.arrow.open_input_stream(location.split("://")[1]).read()

    def list(self, location, recursive=False):
        """The names in a folder, or those of all files below it."""
        selector = FileSelector(location.split("://")[1], True, recursive)
        found = self.arrow.get_file_info(selector)
        return sorted(entry.base_name for entry in found if entry.is_file or not recursive)

    def request(self, method, path, query="", body=b"", headers=(), service="s3"):
        """For what Arrow has no call for. Signs it as the store's owner, and returns the answer."""
        now, digest = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), sha256(body)
        signed = {"host": self.host, "x-amz-content-sha256": digest, "x-amz-date": now}
        signed = dict(sorted((signed | dict(headers)).items()))
        lines = "".join(f"{name}:{value}\n" for name, value in signed.items())
        canonical = "\n".join([method, path, query, lines, ";".join(signed), digest])
        scope = f"{now[:8]}/us-east-1/{service}/aws4_request"
        key = f"AWS4{self.secret}".encode()
        for part in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{sha256(canonical.encode())}",
        ]:
            key = hmac.digest(key, part.encode(), "sha256")
        authorization = (
            f"AWS4-HMAC-SHA256 Credential={self.settings['access_key']}/{scope}, "
            f"SignedHeaders={';'.join(signed)}, Signature={key.hex()}"
        )
        with contextlib.closing(http.client.HTTPConnection(self.host)) as server:
            target = f"{path}?{query}" if query else path
            server.request(method, target, body, signed | {"Authorization": authorization})
            reply = server.getresponse()
            answer = reply.read()
        assert reply.status == 200, answer
        return answer

    def temporary_keys(self, location):
        """AccessKeyId, SecretAccessKey, SessionToken and Expiration, good for that folder alone."""
        bucket, folder = location.split("://")[1].split("/", 1)
        allowed = [
            {
                "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"],
                "Resource": [f"arn:aws:s3:::{bucket}/{folder}/*"],
            },
            {
                "Action": ["s3:ListBucket"],
                "Resource": [f"arn:aws:s3:::{bucket}"],
                "Condition": {"StringLike": {"s3:prefix": [f"{folder}/*"]}},
            },
        ]
        policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow"} | a for a in allowed]}
        form = {"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)}
        headers = {"content-type": "application/x-www-form-urlencoded"}
        answer = self.request("POST", "/", "", urlencode(form).encode(), headers, "sts")
        keys = ElementTree.fromstring(answer).find(".//{*}Credentials")
        return {key.tag.split("}")[1]: key.text for key in keys}


def sha256(contents):
    return hashlib.sha256(contents).hexdigest()


class Exchange(BaseHTTPRequestHandler):
    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.behave(self)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request

    def log_message(self, *_):
        pass

    def forward(self, headers=None):
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as server:
            server.request(self.command, self.path, self.body, headers or dict(self.headers))
            reply = server.getresponse()
            return reply.status, reply.getheaders(), reply.read()

    def answer(self, code, headers=(), body=b""):
        self.send_response_only(code)
        framing = {"Content-Length": len(body), "Connection": "close"}
        for name, value in (framing | dict(headers)).items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def serving(behave, upstream=None, tls=None):
    """Gives the URL of a server on loopback that calls `behave` with each Exchange."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.behave, server.upstream = behave, upstream
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def before(store, behave, tls=None):
    """Gives the environment that leads to the store through such a server."""
    with serving(behave, store.host, tls) as url:
        yield store.env | {"AWS_ENDPOINT_URL_S3": url}
