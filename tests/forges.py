"""Stand-ins for GitHub and GitLab, which enforce the rules that those services document for their REST APIs.

Each holds one pull request, between two commits of the test's own repository.
"""

import json
import math
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "forge-token-0123456789"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = (status, {"message": message}, headers or {})


class Forge:
    page_size = 30

    def __init__(self, solon):
        self.solon, self.base, self.head = solon, solon.git("rev-parse", "HEAD").strip(), None
        self.comments, self.notes, self.requests, self.broken_rules = [], [], [], []
        self.faults = []  # (method, pattern of the path, reply), each played once
        self.lost_replies = 0  # writes that take effect and are answered 502
        self.read_only, self.lists_files = False, True
        self._ids, self._quiet_until = iter(range(1, 10**6)), 0
        forge = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body, headers = forge._serve(self.command, self.path, self.headers, data)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_POST = do_PATCH = do_PUT = do_GET

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert self.broken_rules == []

    def push(self, files=None):
        """Commits these files, and makes that commit the pull request's head."""
        for path, text in (files or {}).items():
            self.solon.write(path, text)
        self.solon.git("add", "-A")
        self.solon.git("commit", "-qm", "Push", "--allow-empty")
        self.head = self.solon.git("rev-parse", "HEAD").strip()

    def add(self, where, body, author, **more):
        where.append({"id": next(self._ids), "body": body, self.author_key: author, **more})
        return where[-1]

    @property
    def summary(self):
        [note] = [note for note in self.notes if note[self.author_key] == self.me]
        return note["body"]

    def files(self):
        """(old path, new path, hunks) for each changed file."""
        patch = self.solon.git("-c", "core.quotePath=false", "diff", "-M", f"{self.base}...{self.head}")
        for part in re.split(r"(?m)^diff --git ", patch)[1:]:
            old, new = re.match(r"a/(.*) b/(.*)", part).groups()
            yield old, new, "".join(part.partition("\n@@")[1:]).lstrip("\n")

    def lines(self):
        """(old path, new path, old line or None, new line) for each line that takes a comment."""
        found = set()
        for old_path, new_path, patch in self.files():
            for old, new, body in re.findall(r"(?m)^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ \\].*\n)*)", patch):
                old, new = int(old), int(new)
                for sign in re.findall(r"(?m)^[-+ ]", body):
                    if sign != "-":
                        found.add((old_path, new_path, old if sign == " " else None, new))
                    old, new = old + (sign != "+"), new + (sign != "-")
        return found

    def _serve(self, method, target, headers, data):
        url = urlsplit(target)
        self.requests.append((method, url.path))
        if time.time() < self._quiet_until:
            self.broken_rules.append(f"{method} {target} came during a rate limit")
        try:
            self._play_fault(method, url.path)
            self.check_login(headers)
            if method != "GET" and self.read_only:
                raise Refusal(403, "Resource not accessible by integration")
            if data and headers["Content-Type"] != "application/json":
                raise Refusal(400, "Problems parsing JSON")
            reply = self.route(f"{method} {url.path}", data and json.loads(data))
        except Refusal as refusal:
            return refusal.reply
        if method != "GET" and self.lost_replies:
            self.lost_replies -= 1
            return 502, {"message": "Server Error"}, {}
        if isinstance(reply, list):
            return self._page(reply, url.path, dict(parse_qsl(url.query)))
        return 201 if method == "POST" else 200, reply, {}

    def _play_fault(self, method, path):
        for fault in self.faults:
            if fault[0] == method and re.search(fault[1], path):
                self.faults.remove(fault)
                headers = fault[2].reply[2]
                if headers.get("X-RateLimit-Remaining") == "0":
                    headers.setdefault("X-RateLimit-Reset", str(math.ceil(time.time())))
                self._quiet_until = max(
                    time.time() + int(headers.get("Retry-After", 0)), int(headers.get("X-RateLimit-Reset", 0))
                )
                raise fault[2]

    def _page(self, items, path, query):
        size, number = min(int(query.get("per_page", self.page_size)), 100), int(query.get("page", 1))
        if path.endswith("/diffs") and size > 30:
            return 500, {"message": "500 Internal Server Error"}, {}
        headers = {}
        if len(items) > size * number:
            headers["Link"] = f'<{self.url}{path}?per_page={size}&page={number + 1}>; rel="next"'
        return 200, items[size * (number - 1) : size * number], headers

    def _edit(self, note_id, body):
        [note] = [note for note in self.notes if note["id"] == int(note_id)]
        if note[self.author_key] != self.me:
            raise Refusal(403, "Forbidden")
        note["body"] = self.checked(body)
        return note


class GitHub(Forge):
    author_key = "user"
    me = {"login": "github-actions[bot]", "type": "Bot"}
    stranger = {"login": "mallory", "type": "User"}
    reviews = 0

    @property
    def env(self):
        event = {"pull_request": {"number": 7, "base": {"sha": self.base, "ref": "main"}}}
        event["pull_request"]["head"] = {"sha": self.head}
        return {
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(self.solon.write(self.solon.home / "event.json", json.dumps(event))),
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_BASE_REF": "main",
            "GITHUB_TOKEN": TOKEN,
        }

    def check_login(self, headers):
        if not headers["User-Agent"]:
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        if headers["Authorization"] != f"Bearer {TOKEN}":
            raise Refusal(401, "Bad credentials")

    def checked(self, body):
        if not 0 < len(body) <= 65536:
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        return body

    def route(self, request, body):
        request = request.replace("/api/v3/repos/team/app", "")
        if request == "GET /api/v3/user":
            if self.me["type"] == "Bot":
                raise Refusal(403, "Resource not accessible by integration")
            return self.me
        if request == "GET /pulls/7":
            return {"number": 7, "base": {"sha": self.base, "ref": "main"}, "head": {"sha": self.head}}
        if request == "GET /pulls/7/files" and self.lists_files:
            return [
                {"filename": new, "patch": patch} | ({"previous_filename": old} if old != new else {})
                for old, new, patch in self.files()
            ]
        if request == "GET /pulls/7/comments":
            return self.comments
        if request == "POST /pulls/7/reviews":
            return self._review(body)
        if request == "GET /issues/7/comments":
            return self.notes
        if request == "POST /issues/7/comments":
            return self.add(self.notes, self.checked(body["body"]), self.me)
        if match := re.fullmatch(r"PATCH /issues/comments/(\d+)", request):
            return self._edit(match[1], body["body"])
        raise Refusal(404, "Not Found")

    def _review(self, review):
        if (review["event"], review["commit_id"]) != ("COMMENT", self.head):
            raise Refusal(422, "Unprocessable Entity")
        self.checked(review["body"])
        allowed = {(path, line, "RIGHT") for _, path, _, line in self.lines()}
        for comment in review["comments"]:
            self.checked(comment["body"])
            if (comment["path"], comment["line"], comment["side"]) not in allowed:
                raise Refusal(422, "Line could not be resolved")
        self.reviews += 1
        for comment in review["comments"]:
            self.add(self.comments, comment["body"], self.me, path=comment["path"], line=comment["line"])
        return {"id": self.reviews}


class GitLab(Forge):
    author_key = "author"
    page_size = 20
    me = {"id": 1, "username": "project_5_bot"}
    stranger = {"id": 2, "username": "mallory"}

    @property
    def env(self):
        return {
            "CI_API_V4_URL": f"{self.url}/api/v4",
            "CI_PROJECT_ID": "6",  # a fork's
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.base,
            "CI_COMMIT_SHA": self.head,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_JOB_TOKEN": "job-token-0123456789",
            "GITLAB_TOKEN": TOKEN,
        }

    @property
    def refs(self):
        fork_point = self.solon.git("merge-base", self.base, self.head).strip()
        return {"base_sha": fork_point, "start_sha": self.base, "head_sha": self.head}

    def check_login(self, headers):
        if headers["PRIVATE-TOKEN"] != TOKEN:
            raise Refusal(401, "401 Unauthorized")

    def checked(self, body):
        self.broken_rules += re.findall(r"(?mi)^/(?:approve|merge|close|label|assign)\b.*", body)
        if not 0 < len(body) <= 1_000_000:
            raise Refusal(400, "400 Bad request - Note is too long")
        return body

    def route(self, request, body):
        request = request.replace("/api/v4/projects/5/merge_requests/7", "")
        if request == "GET /api/v4/user":
            return self.me
        if request == "GET ":
            return {"iid": 7, "diff_refs": self.refs}
        if request == "GET /diffs" and self.lists_files:
            return [{"old_path": old, "new_path": new, "diff": patch} for old, new, patch in self.files()]
        if request == "GET /discussions":
            return [{"id": f"{note['id']:040x}", "notes": [note]} for note in self.notes + self.comments]
        if request == "POST /discussions":
            return self._discussion(body["body"], body["position"])
        if request == "GET /notes":
            return sorted(self.notes + self.comments, key=lambda note: -note["id"])
        if request == "POST /notes":
            return self.add(self.notes, self.checked(body["body"]), self.me)
        if match := re.fullmatch(r"PUT /notes/(\d+)", request):
            return self._edit(match[1], body["body"])
        raise Refusal(404, "404 Not found")

    def _discussion(self, body, position):
        place = (position["old_path"], position["new_path"], position.get("old_line"), position["new_line"])
        if (
            not (self.refs | {"position_type": "text"}).items() <= position.items()
            or place not in self.lines()
        ):
            raise Refusal(400, '400 Bad request - Note {:line_code=>["can\'t be blank"]}')
        return self.add(
            self.comments, self.checked(body), self.me, position=position, path=place[1], line=place[3]
        )
