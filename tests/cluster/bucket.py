"""A Cloud Storage bucket in memory, behind the parts of its JSON API that a run uses."""

import email
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

NAME = "bucket"


class Bucket(ThreadingHTTPServer):
    """`objects` has each name's generation and bytes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.objects, self.generations, self.lock = {}, itertools.count(1), threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *request):
        """A job that is killed drops its connections."""

    @property
    def environment(self):
        """Points every client here, and keeps each from looking for credentials or metadata."""
        return {
            "STORAGE_EMULATOR_HOST": self.url,
            "TENSORSTORE_GCS_HTTP_URL": self.url,
            "TENSORSTORE_GCS_BACKEND": "gcs",
            "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
            "GOOGLE_CLOUD_PROJECT": "none",
            "FSSPEC_GCS_TOKEN": "anon",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            "GCSFS_NO_TELEMETRY": "1",
            "NO_GCE_CHECK": "true",
            "no_proxy": "127.0.0.1",
        }

    def about(self, name):
        generation, data = self.objects[name]
        about = {"kind": "storage#object", "bucket": NAME, "name": name, "size": str(len(data))}
        return {**about, "generation": str(generation), "updated": "2020-01-01T00:00:00.000Z"}

    def listing(self, prefix="", delimiter="", **others):
        items, prefixes = [], set()
        for name in sorted(name for name in self.objects if name.startswith(prefix)):
            head, *deeper = name.removeprefix(prefix).split("/")
            if delimiter and deeper:
                prefixes.add(f"{prefix}{head}/")
            else:
                items.append(self.about(name))
        return {"kind": "storage#objects", "items": items, "prefixes": sorted(prefixes)}


class Request(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *message):
        pass

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        with self.server.lock:
            status, reply, *headers = self.answer(url.path, dict(parse_qsl(url.query)), body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for header in [*headers, ("Content-Length", len(data))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def answer(self, path, query, body):
        bucket, objects = self.server, self.server.objects
        listed, name, moved = re.search(r"/b/[^/]+(/o)?/?([^/]*)(?:/moveTo/o/(.*))?", path).groups()
        name = query.get("name") or unquote(name)
        if query.get("uploadType") == "multipart":
            head = f"Content-Type: {self.headers['Content-Type']}\n\n".encode()
            about, content = email.message_from_bytes(head + body).get_payload()
            name, body = json.loads(about.get_payload())["name"], content.get_payload(decode=True)
        if query.get("uploadType") == "resumable":  # Small files then come in one piece.
            name = name or json.loads(body)["name"]
            return 200, {}, ("Location", f"{bucket.url}{path}?uploadType=media&name={name}")
        if not name:
            return 200, bucket.listing(**query) if listed else {"name": NAME}
        generation, data = objects.get(name, (0, None))
        if int(query.get("ifGenerationMatch", generation)) != generation:
            return 412, {"error": {"code": 412, "message": "Precondition failed"}}
        if "uploadType" in query:
            objects[name] = next(bucket.generations), body
            return 200, bucket.about(name)
        if data is None:
            return 404, {"error": {"code": 404, "message": "No such object"}}
        if moved:
            objects[unquote(moved)] = objects.pop(name)
            return 200, bucket.about(unquote(moved))
        if self.command == "DELETE":
            del objects[name]
            return 204, b""
        if query.get("alt") != "media":
            return 200, bucket.about(name)
        version = "x-goog-generation", generation
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return 200, data, version
        part = data[int(span[1]) : int(span[2] or len(data)) + 1]
        where = f"bytes {span[1]}-{int(span[1]) + len(part) - 1}/{len(data)}"
        return 206, part, version, ("Content-Range", where)
