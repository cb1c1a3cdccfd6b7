"""Stand-ins for Lakekeeper and Polaris, whose servers the tests cannot install.

Each puts the checks of that server's source before Iceberg's own REST servlet, which keeps the
tables, and vends real keys of MinIO's that reach one table's folder and no other.
"""

import json
import threading
import uuid
from datetime import datetime
from urllib.parse import parse_qs, urlsplit


class RefusalError(Exception):
    def __init__(self, code, message):
        super().__init__(code, {"error": {"message": message, "type": "Refusal", "code": code}})


def overlap(one, other):
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")


class StandIn:
    """Call it with each s3.Exchange of a server whose upstream is the servlet."""

    PREFIX = "lake"

    def __init__(self, store):
        self.store, self.base = store, store.new_location()
        self.locations = {}  # by (database, table)
        self.keys = {}  # by location; real servers cache them too
        self._lock = threading.Lock()

    def __call__(self, exchange):
        try:
            code, answer = self.handle(exchange, urlsplit(exchange.path))
        except RefusalError as refusal:
            code, answer = refusal.args
        exchange.answer(code, (), json.dumps(answer).encode())

    def handle(self, exchange, url):
        if url.path == "/v1/config":
            if parse_qs(url.query).get("warehouse") != ["lake"]:
                raise RefusalError(400, "Please specify a warehouse")
            return 200, {"defaults": {}, "overrides": {"prefix": self.PREFIX}}
        path = url.path.removeprefix(f"/v1/{self.PREFIX}/")
        request = json.loads(exchange.body or "{}")
        self.check_properties(request.get("properties", {}))
        for update in request.get("updates", []):
            self.check_properties(update.get("updates", {}))
        if path.endswith("/tables"):
            with self._lock:
                code, answer = self.create(exchange, path, request)
        else:
            code, answer = self.forward(exchange, path, request)
        if "metadata" in answer and "updates" not in request:
            is_asked = "vended-credentials" in exchange.headers.get(
                "X-Iceberg-Access-Delegation", ""
            )
            answer |= self.access(answer["metadata"]["location"], is_asked)
        return code, answer

    def forward(self, exchange, path, request):
        exchange.path, exchange.body = (
            f"/v1/{path}",
            json.dumps(request).encode() if request else b"",
        )
        code, _, answer = exchange.forward({"Content-Type": "application/json"})
        return code, json.loads(answer)

    def create(self, exchange, path, request):
        name = (path.split("/")[1], request["name"])
        if name in self.locations:
            raise RefusalError(409, "Table already exists")
        location = request.setdefault("location", self.default_location(*name))
        self.check_location(name[0], location)
        code, answer = self.forward(exchange, path, request)
        if code == 200 and not request.get("stage-create"):
            self.locations[name] = location
        return code, answer

    def is_taken(self, location):
        return any(overlap(location, other) for other in self.locations.values())

    def vend(self, location):
        keys = self.keys.get(location) or self.store.temporary_keys(location)
        self.keys[location] = keys
        expiry_ms = int(datetime.fromisoformat(keys["Expiration"]).timestamp() * 1000)
        config = {
            "s3.access-key-id": keys["AccessKeyId"],
            "s3.secret-access-key": keys["SecretAccessKey"],
            "s3.session-token": keys["SessionToken"],
            "s3.session-token-expires-at-ms": str(expiry_ms),
        }
        return {"storage-credentials": [{"prefix": location, "config": config}]}

    def access(self, location, is_asked):
        config = {"s3.endpoint": self.store.endpoint, "client.region": "us-east-1"}
        return {"config": config} | (self.vend(location) if is_asked else {})

    def check_properties(self, properties):
        pass


class Lakekeeper(StandIn):
    """After create_table.rs, tables.rs and storage/s3.rs."""

    LOGIN = {}
    METADATA_PROPERTIES = (
        "write.metadata.previous-versions-max",
        "write.metadata.delete-after-commit.enabled",
        "write.metadata.compression-codec",
        "write.metadata.metrics.",
    )

    def default_location(self, database, table):
        return f"{self.base}/{uuid.uuid4()}"

    def check_location(self, database, location):
        if not location.startswith(f"{self.base}/"):
            raise RefusalError(400, "The location is not in the warehouse")
        if self.is_taken(location):
            raise RefusalError(409, "Location is already taken by another table or view")
        if self.store.list(location, recursive=True):
            raise RefusalError(
                400, "Unexpected files in location, tabular locations have to be empty"
            )

    def check_properties(self, properties):
        for key in properties:
            is_reserved = key.startswith(("write.metadata", "write.data.path"))
            if is_reserved and not key.startswith(self.METADATA_PROPERTIES):
                raise RefusalError(409, f"Properties contain unsupported property: '{key}'")

    def access(self, location, is_asked):
        return super().access(location, True)


class Polaris(StandIn):
    """After TokenRequestValidator, CatalogUtils and IcebergCatalogHandler."""

    LOGIN = {"credential": "id:secret"}
    has_sts = True

    def handle(self, exchange, url):
        if url.path == "/v1/oauth/tokens":
            scopes = parse_qs(exchange.body.decode())["scope"][0].split(" ")
            if not all(scope.startswith("PRINCIPAL_ROLE:") for scope in scopes):
                return 400, {"error": "invalid_scope"}
            return 200, {"access_token": "granted", "token_type": "bearer"}
        if exchange.headers["Authorization"] != "Bearer granted":
            raise RefusalError(401, "Not authorized")
        return super().handle(exchange, url)

    def default_location(self, database, table):
        return f"{self.base}/{database}/{table}"

    def check_location(self, database, location):
        if not location.startswith(f"{self.base}/{database}/"):
            raise RefusalError(403, "Invalid locations: not in the namespace's location")
        if self.is_taken(location):
            raise RefusalError(403, "Unable to create table: it conflicts with an existing table")

    def vend(self, location):
        if not self.has_sts:
            raise RefusalError(400, "Credential vending was requested, but none are available")
        return super().vend(location)
