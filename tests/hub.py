"""A stand-in for the Hugging Face Hub on loopback: just the calls that the real client makes for us."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != "Bearer good":
            return 401, {"error": "Invalid credentials"}
        if path == "/api/validate-yaml":
            return 200, {}
        if path == "/api/repos/create":
            wish = json.loads(body)
            name = f"{wish['organization']}/{wish['name']}"
            if wish.get("type") == "space" and wish.get("hardware") != "zero-a10g":
                return 402, {"error": "Payment required"}
            status = 409 if name in hub.repos else 200
            hub.repos.setdefault(name, {})
            return status, {"url": f"{hub.address}/{'spaces/' * (wish.get('type') == 'space')}{name}"}
        name, action, rest = re.fullmatch(r"(?:/api/(?:models|spaces))?/([^/]+/[^/]+)/?([^/]*)/?(.*)", path).groups()
        if name not in hub.repos:
            return 404, {"error": "Repository not found"}
        files = hub.repos[name]
        if action == "tree":
            return 200, [
                {"type": "file", "path": file, "size": len(data), "oid": digest(data)} for file, data in files.items()
            ]
        if action == "preupload":
            return 200, {
                "files": [
                    {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False}
                    for f in json.loads(body)["files"]
                ]
            }
        if action == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del files[line["value"]["path"]]
            return 200, {"commitUrl": f"{hub.address}/{name}/commit/{hub.commit}", "commitOid": hub.commit}
        if action == "resolve":
            return 200, files[rest.partition("/")[2]]
        return 200, {"id": name, "sha": hub.commit, "siblings": [{"rfilename": file} for file in files]}

    def do_GET(self):
        status, value = self.answer()
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        headers = {"Content-Length": len(data), "ETag": digest(data), "X-Repo-Commit": self.server.commit}
        for name, value in (headers | ({"X-Error-Code": "RepoNotFound"} if status == 404 else {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    do_POST = do_HEAD = do_GET


def digest(data):
    return hashlib.sha1(data).hexdigest()


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.repos, hub.commit, hub.address = {}, "1" * 40, f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
