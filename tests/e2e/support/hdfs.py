"""HDFS, seen through a WebHDFS client that shares no code with the product's."""

import getpass
import http.client
import json
import uuid
from urllib.parse import quote, urlencode, urlsplit


def exchange(method, url, body=None):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request(method, f"{parts.path}?{parts.query}", body)
        reply = connection.getresponse()
        return reply.status, reply.getheader("Location"), reply.read()
    finally:
        connection.close()


class Hdfs:
    """Paths are plain, or begin with `url`."""

    def __init__(self, url, webhdfs):
        self.url = url
        self.webhdfs = webhdfs.split(",")
        self.home = f"/test-{uuid.uuid4().hex[:12]}"

    def new_location(self, name="events"):
        """An hdfs:// location that nothing uses."""
        return f"{self.url}{self.home}/{uuid.uuid4().hex[:8]}/{name}"

    def new_table(self, **settings):
        """The `table` section of a config, for a new table."""
        return {"location": self.new_location(), "webhdfs": self.webhdfs} | settings

    def call(self, method, path, op, body=None, **parameters):
        query = urlencode({"op": op, "user.name": getpass.getuser()} | parameters)
        target = f"/webhdfs/v1{quote(path.removeprefix(self.url))}?{query}"
        for server in self.webhdfs:
            try:
                code, redirect, reply = exchange(method, server + target)
            except ConnectionError:
                if server == self.webhdfs[-1]:
                    raise
                continue
            if code != 403 or b"StandbyException" not in reply:
                break
        if code == 307:
            code, _, reply = exchange(method, redirect, body)
        if code >= 400:
            raise (FileNotFoundError if code == 404 else OSError)(reply.decode()[:500])
        return reply

    def read(self, path):
        try:
            return self.call("GET", path, "OPEN")
        except http.client.IncompleteRead as cut:
            # A DataNode sends its status first, and hangs up if it then finds the block deleted.
            raise FileNotFoundError(f"{path} went while it was being read") from cut

    def write(self, path, contents):
        self.call("PUT", path, "CREATE", contents, overwrite="true")

    def size(self, path):
        return json.loads(self.call("GET", path, "GETFILESTATUS"))["FileStatus"]["length"]

    def list(self, folder):
        entries = json.loads(self.call("GET", folder, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        return [entry["pathSuffix"] for entry in entries]

    def remove(self, path):
        self.call("DELETE", path, "DELETE", recursive="true")
