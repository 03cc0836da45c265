"""A stand-in for Google Cloud Storage on loopback: what gcsfs and TensorStore use of its JSON API.

It has one bucket, `bucket`. As in the real one, there are no folders, appends or renames.
"""

import contextlib
import http.server
import itertools
import json
import re
import threading
from urllib.parse import parse_qsl, unquote, urlsplit


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self):
        url = urlsplit(self.path)
        bucket, name = re.search(r"/b/([^/]+)(?:/o/?(.*))?", url.path).groups()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, name = dict(parse_qsl(url.query)), name and unquote(name)
        with self.server.lock:
            status, reply, headers = self.act(name, query, body) if bucket == "bucket" else LACKING
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for header in ({"Content-Length": len(reply)} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def act(self, name, query, body):
        objects = self.server.objects
        if "uploadType" in query:
            return self.upload(query, body)
        if not name:
            return 200, {"name": "bucket"} if name is None else self.listing(query), {}
        if name not in objects:
            return LACKING
        if self.command == "DELETE":
            del objects[name]
            return 204, b"", {}
        data, generation = objects[name]
        if query.get("alt") != "media":
            return 200, self.described(name), {}
        headers = {"x-goog-generation": generation}
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return 200, data, headers
        start, end = int(span[1]), min(int(span[2] or len(data)), len(data) - 1)
        headers["Content-Range"] = f"bytes {start}-{end}/{len(data)}"
        return 206, data[start : end + 1], headers

    def upload(self, query, body):
        objects, uploads = self.server.objects, self.server.uploads
        if query["uploadType"] == "resumable" and "upload_id" not in query:
            uploads[number := str(next(self.server.numbers))] = json.loads(body)["name"], []
            return 200, {}, {"Location": f"{self.server.url}{self.path}&upload_id={number}"}
        name, parts = uploads.get(query.get("upload_id"), (query.get("name"), []))
        parts.append(body)
        if self.headers.get("Content-Range", "").endswith("*"):
            return 308, b"", {"Range": f"bytes=0-{sum(map(len, parts)) - 1}"}
        generation = objects.get(name, (b"", "0"))[1]
        if query.get("ifGenerationMatch", generation) != generation:
            return 412, {"error": {"code": 412, "message": "Precondition failed"}}, {}
        objects[name] = b"".join(parts), str(next(self.server.numbers))
        return 200, self.described(name), {}

    def listing(self, query):
        prefix, items, folders = query.get("prefix", ""), [], set()
        for name in sorted(name for name in self.server.objects if name.startswith(prefix)):
            head, slash, _ = name.removeprefix(prefix).partition("/")
            if slash and "delimiter" in query:
                folders.add(prefix + head + slash)
            else:
                items.append(self.described(name))
        return {"kind": "storage#objects", "items": items, "prefixes": sorted(folders)}

    def described(self, name):
        data, generation = self.server.objects[name]
        fields = {"name": name, "size": str(len(data)), "generation": generation}
        return fields | {"bucket": "bucket", "updated": "2020-01-01T00:00:00.000Z"}

    def log_message(self, *_):
        pass


LACKING = 404, {"error": {"code": 404, "message": "Not Found"}}, {}


@contextlib.contextmanager
def bucket(scratch):
    """Yields the objects by name, and the environment that points a new process at them."""
    http.server.ThreadingHTTPServer.request_queue_size = 128
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.objects, server.uploads = {}, {}
        server.lock, server.numbers = threading.Lock(), itertools.count(1)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "STORAGE_EMULATOR_HOST": server.url,
            "TENSORSTORE_GCS_HTTP_URL": server.url,
            "XDG_CACHE_HOME": str(scratch / "cache"),
            # Each of these keeps one of the clients from looking for credentials or for Google.
            "GOOGLE_APPLICATION_CREDENTIALS": str(scratch / "none.json"),
            "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
            "TENSORSTORE_GCS_BACKEND": "gcs",
            "FSSPEC_GCS": '{"token": "anon"}',
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
            "GCSFS_NO_TELEMETRY": "true",
        }
        try:
            yield server.objects, environment
        finally:
            server.shutdown()
