"""A Hugging Face Hub on loopback, with as much of its API as pushing and loading a model need."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import yaml

TOKEN = "hf_loopback"
ID = r"([\w.-]+/[\w.-]+)"


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=lambda: {".gitattributes": b"*.safetensors filter=lfs\n"})
    titles: list = field(default_factory=lambda: ["initial commit"])

    @property
    def sha(self):
        return hashlib.sha1(
            repr([(name, oid(name, data)) for name, data in self.files.items()]).encode()
        ).hexdigest()


def is_large(name):
    return name.endswith(".safetensors")


def oid(name, data):
    if is_large(name):
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


class Refusal(Exception):
    """Its arguments are the HTTP status and the Hub's error code."""


class Hub(ThreadingHTTPServer):
    """A request whose path contains `failing` is refused."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.requests, self.failing = {}, {}, [], None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(f"{self.command} {path}")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        self.extra = {}
        try:
            status, reply = 200, self.route(path)
        except Refusal as refusal:
            status, self.extra["X-Error-Code"] = refusal.args
            reply = {"error": refusal.args[1]}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **self.extra}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass

    def route(self, path):
        if self.server.failing and self.server.failing in path:
            raise Refusal(400, "Interrupted")
        if self.command == "POST" and not self.signed_in:
            raise Refusal(401, "Unauthorized")
        for pattern, action in {
            "/api/repos/create": self.create,
            "/api/validate-yaml": self.validate,
            f"/api/models/{ID}(?:/revision/.+)?": self.info,
            f"/api/models/{ID}/tree/[^/]+": self.tree,
            f"/api/models/{ID}/commits/main": self.history,
            f"/api/models/{ID}/settings": self.settings,
            f"/api/models/{ID}/preupload/main": self.preupload,
            f"/api/models/{ID}/commit/main": self.commit,
            f"/{ID}.git/info/lfs/objects/batch": self.batch,
            "/blobs": self.store,
            f"/{ID}/resolve/[^/]+/(.+)": self.download,
        }.items():
            if match := re.fullmatch(pattern, path):
                return action(*match.groups())
        raise Refusal(404, "EntryNotFound")

    def repo(self, name):
        repo = self.server.repos.get(name)
        if repo is None or (repo.private and not self.signed_in):
            raise Refusal(404, "RepoNotFound")
        self.extra["X-Repo-Commit"] = repo.sha
        return repo

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        if name in self.server.repos:
            raise Refusal(409, "Conflict")
        self.server.repos[name] = Repo(private=asked.get("visibility") == "private")
        return {"url": f"{self.server.url}/{name}"}

    def validate(self):
        yaml.safe_load(json.loads(self.body)["content"].split("---\n")[1])
        return {}

    def info(self, name):
        repo = self.repo(name)
        siblings = [{"rfilename": file} for file in repo.files]
        return {"id": name, "sha": repo.sha, "private": repo.private, "siblings": siblings}

    def tree(self, name):
        files = self.repo(name).files.items()
        return [
            {"type": "file", "path": file, "size": len(data), "oid": oid(file, data)} for file, data in files
        ]

    def history(self, name):
        common = {"id": "0" * 40, "authors": [], "date": "2024-01-01T00:00:00.000Z", "message": ""}
        return [{"title": title, **common} for title in reversed(self.repo(name).titles)]

    def settings(self, name):
        self.repo(name).private = json.loads(self.body)["visibility"] == "private"
        return {}

    def preupload(self, name):
        known = {file: oid(file, data) for file, data in self.repo(name).files.items()}
        return {
            "files": [
                {
                    "path": file["path"],
                    "uploadMode": "lfs" if is_large(file["path"]) else "regular",
                    "shouldIgnore": False,
                    "oid": known.get(file["path"]),
                }
                for file in json.loads(self.body)["files"]
            ]
        }

    def batch(self, name):
        upload = {"actions": {"upload": {"href": f"{self.server.url}/blobs"}}}
        asked = json.loads(self.body)["objects"]
        return {"objects": [blob if blob["oid"] in self.server.blobs else blob | upload for blob in asked]}

    def store(self):
        self.server.blobs[hashlib.sha256(self.body).hexdigest()] = self.body
        return {}

    def commit(self, name):
        repo = self.repo(name)
        for line in map(json.loads, self.body.splitlines()):
            match line["key"], line["value"]:
                case "header", header:
                    repo.titles.append(header["summary"])
                case "file", file:
                    repo.files[file["path"]] = base64.b64decode(file["content"])
                case "lfsFile", file:
                    repo.files[file["path"]] = self.server.blobs[file["oid"]]
                case "deletedFile", file:
                    del repo.files[file["path"]]
        return {"commitUrl": f"{self.server.url}/{name}/commit/{repo.sha}", "commitOid": repo.sha}

    def download(self, name, file):
        data = self.repo(name).files.get(file)
        if data is None:
            raise Refusal(404, "EntryNotFound")
        self.extra["ETag"] = f'"{oid(file, data)}"'
        return data
