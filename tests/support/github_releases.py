"""A stand-in for GitHub's releases, written from the documents of its REST API. It is not GitHub."""

import hashlib
import itertools
import json
import re
import threading
from contextlib import contextmanager
from urllib.parse import quote

from support.web import Answer, answering

TOKEN = "token-for-the-stand-in"


def reply(status, value=None, **headers):
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    return Answer(status, b"" if value is None else json.dumps(value).encode(), named)


TAKEN = reply(422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]})


class GitHub:
    """The repository me/demo. `interfere(request, proceed)` may answer in its place."""

    def __init__(self):
        self.releases = []
        self.assets = {}
        self.downloads = []
        self.immutable = False  # the repository's setting, which seals a release when it is published
        self.interfere = lambda request, proceed: proceed()
        self.rename = lambda name: re.sub(r"[^\w.+-]", ".", name)
        self.api = self.files = None
        self._ids = itertools.count(1)
        self._lock = threading.RLock()

    @property
    def variables(self):
        return {
            "GITHUB_API_URL": self.api,
            "GITHUB_SERVER_URL": self.files,
            "GITHUB_TOKEN": TOKEN,
            "GH_TOKEN": None,
        }

    def add_release(self, tag, **fields):
        number = next(self._ids)
        upload_url = f"{self.api}/uploads/{number}/assets{{?name,label}}"
        self.releases.append(
            {"id": number, "tag_name": tag, "draft": False, "upload_url": upload_url, **fields}
        )
        self.releases[-1].setdefault("immutable", self.immutable and not fields.get("draft"))
        return self.releases[-1]

    def add_asset(self, release, name, data, **fields):
        number = next(self._ids)
        tag = "untagged-0123" if release["draft"] else release["tag_name"]
        facts = {
            "id": number,
            "name": name,
            "size": len(data),
            "state": "uploaded",
            "digest": f"sha256:{hashlib.sha256(data).hexdigest()}",
            "browser_download_url": f"{self.files}/me/demo/releases/download/{tag}/{quote(name)}",
        }
        self.assets[number] = (release, facts | fields, data)
        return facts

    def content(self, tag):
        return {
            facts["name"]: data for release, facts, data in self.assets.values() if release["tag_name"] == tag
        }

    def answer_api(self, request):
        with self._lock:
            return self.interfere(request, lambda: self._route(request))

    def answer_files(self, request):
        self.downloads.append(request)
        tag, _, name = request.path.partition("/releases/download/")[2].rpartition("/")
        data = self.content(tag).get(name)
        return Answer(404) if data is None else Answer(200, data)

    def _route(self, request):
        token = request.headers["authorization"]
        if token != f"Bearer {TOKEN}" and (token or request.method != "GET"):
            return reply(401, {"message": "Bad credentials"})
        by_id = {str(release["id"]): release for release in self.releases}
        match request.method, *request.path.removeprefix("/repos/me/demo").split("/")[1:]:
            case "GET", "releases":
                seen = [self._whole(one) for one in reversed(self.releases) if token or not one["draft"]]
                return self._page(request, seen)
            case "GET", "tags":
                return self._page(
                    request, [{"name": one["tag_name"]} for one in self.releases if not one["draft"]]
                )
            case "GET", "releases", "tags", *tag:
                for release in self.releases:
                    if release["tag_name"] == "/".join(tag) and not release["draft"]:
                        return reply(200, self._whole(release))
            case "POST", "releases":
                fields = json.loads(request.body)
                if not fields.get("draft") and self._is_public(fields["tag_name"]):
                    return TAKEN
                return reply(201, self.add_release(fields.pop("tag_name"), **fields))
            case "PATCH", "releases", number if number in by_id:
                return self._update(by_id[number], json.loads(request.body))
            case "DELETE", "releases", number if number in by_id:
                self.releases.remove(by_id[number])
                self.assets = {key: one for key, one in self.assets.items() if one[0] is not by_id[number]}
                return reply(204)
            case "GET", "releases", number, "assets" if number in by_id:
                own = [facts for release, facts, _ in self.assets.values() if release is by_id[number]]
                return self._page(request, own)
            case "GET", "releases", "assets", number if int(number) in self.assets:
                release, facts, _ = self.assets[int(number)]
                return reply(
                    302, location=f"{self.files}/releases/download/{release['tag_name']}/{facts['name']}"
                )
            case "DELETE", "releases", "assets", number if self.assets.pop(int(number), None):
                return reply(204)
            case "POST", "uploads", number, "assets" if number in by_id:
                return self._upload(by_id[number], request)
        return reply(404, {"message": "Not Found"})

    def _whole(self, release):
        return {**release, "assets": [facts for owner, facts, _ in self.assets.values() if owner is release]}

    def _is_public(self, tag):
        """Drafts may share a tag, and public releases may not."""
        return any(one["tag_name"] == tag and not one["draft"] for one in self.releases)

    def _update(self, release, fields):
        if release["draft"]:
            fields.setdefault("tag_name", "untagged-0123")
            if self._is_public(fields["tag_name"]):
                return TAKEN
        release.update(fields)
        release["immutable"] = self.immutable and not release["draft"]
        for owner, facts, _ in self.assets.values():
            if owner is release and not release["draft"]:
                link = facts["browser_download_url"]
                facts["browser_download_url"] = link.replace("untagged-0123", release["tag_name"])
        return reply(200, release)

    def _upload(self, release, request):
        name = self.rename(request.query["name"])
        if release.get("immutable"):
            return reply(422, {"message": "Cannot upload assets to an immutable release."})
        if any(facts["name"] == name for facts in self._whole(release)["assets"]):
            return TAKEN
        return reply(201, self.add_asset(release, name, request.body))

    def _page(self, request, items):
        size, number = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        link = f'<{self.api}{request.path}?per_page={size}&page={number + 1}>; rel="next"'
        more = {"link": link} if len(items) > size * number else {}
        return reply(200, items[size * (number - 1) : size * number], **more)


@contextmanager
def serve():
    """Files come from a second server, as they do from another host of GitHub's."""
    github = GitHub()
    with answering(github.answer_api) as github.api, answering(github.answer_files) as github.files:
        yield github
