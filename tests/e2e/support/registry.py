"""A stand-in for Confluent's Schema Registry, on loopback."""

import base64
import io
import json
import struct
import threading
import uuid
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

import fastavro

from support.mock_server import MockServer


def error(status, code, message):
    return status, {"error_code": code, "message": message}


class Request(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        parts = [unquote(part) for part in url.path.split("/")[1:]]
        subject = parse_qs(url.query).get("subject", [""])[0]
        status, reply = self.server.answer(self.command, parts, subject, self.headers, body)
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass


class Registry(MockServer):
    """Use it in a `with`. While `down` is set it answers 503; `requests` lists the paths asked."""

    def __init__(self, credentials=None):
        """`credentials` is "user:password"; `url` then includes it."""
        super().__init__(("127.0.0.1", 0), Request)
        self.credentials = credentials
        self.url = f"http://{credentials + '@' if credentials else ''}127.0.0.1:{self.server_port}"
        self.down = False
        self.requests = []
        self.schemas = []  # of the default context
        self.contexts = {"": self.schemas}
        self.subjects = {}
        self.lock = threading.Lock()

    def register(self, subject, schema, references=()):
        """Returns the id of a schema given as parsed JSON. A reference is a subject and version."""
        links = [{"name": name, "subject": name, "version": number} for name, number in references]
        return self.store(subject, {"schema": json.dumps(schema), "references": links})["id"]

    def schema(self, schema_id):
        return json.loads(self.schemas[schema_id - 1]["schema"])

    def guid_header(self, schema_id):
        """The Kafka header that newer producers send instead of framing the value."""
        return "__value_schema_id", b"\1" + uuid.UUID(self.schemas[schema_id - 1]["guid"]).bytes

    def encode(self, schema_id, record):
        """A message in Confluent's framing, for a schema without references."""
        out = io.BytesIO()
        fastavro.schemaless_writer(out, self.schema(schema_id), record)
        return struct.pack(">bi", 0, schema_id) + out.getvalue()

    def decode(self, message):
        magic, schema_id = struct.unpack_from(">bi", message)
        assert magic == 0
        return fastavro.schemaless_reader(io.BytesIO(message[5:]), self.schema(schema_id), None)

    def store(self, subject, posted):
        """A subject such as ":.lab:events-value" lies in a context, which counts its own ids."""
        guid = str(uuid.uuid5(uuid.NAMESPACE_OID, posted["schema"]))
        with self.lock:
            schemas = self.contexts.setdefault(subject[: subject.rfind(":") + 1], [])
            entry = next((known for known in schemas if known["guid"] == guid), None)
            if not entry:
                entry = {**posted, "id": len(schemas) + 1, "guid": guid}
                schemas.append(entry)
            versions = self.subjects.setdefault(subject, [])
            if entry not in versions:
                versions.append(entry)
        return entry | {"subject": subject, "version": versions.index(entry) + 1}

    def find(self, key, wanted, subject):
        """Under the subject in any context, or else in the default context."""
        places = [(name + subject, self.subjects.get(name + subject, [])) for name in self.contexts]
        for name, entries in [*places, (subject, self.schemas)]:
            for entry in entries:
                if str(entry[key]) == wanted:
                    return 200, entry | {"subject": name}
        return error(404, 40403, "Schema not found")

    def answer(self, method, parts, subject, headers, body):
        self.requests.append("/" + "/".join(parts))
        if self.down:
            return error(503, 50001, "The store is not ready")
        token = base64.b64encode((self.credentials or "").encode()).decode()
        if self.credentials and headers.get("Authorization") != f"Basic {token}":
            return error(401, 401, "Unauthorized")
        match method, parts:
            case "GET", ["schemas", "ids" | "guids" as kind, wanted]:
                return self.find(kind[:-1], wanted, subject)
            case "GET", ["subjects", subject, "versions", version]:
                found = self.subjects.get(subject, [])[int(version) - 1 :]
                if not found:
                    return error(404, 40402, "Version not found")
                return 200, found[0] | {"subject": subject}
            case "POST", ["subjects", subject, "versions"] | ["subjects", subject]:
                return 200, self.store(subject, json.loads(body))
        return error(404, 404, "HTTP 404 Not Found")
