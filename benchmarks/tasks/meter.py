"""A loopback proxy between an agent and the model, so that every agent is counted and capped alike."""

import json
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Meter(HTTPServer):
    def __init__(self, upstream, key, max_turns, adapt):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.key, self.max_turns, self.adapt = upstream, key, max_turns, adapt
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.turns = self.tokens = 0
        self.capped = False
        Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        meter = self.server
        body = meter.adapt(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if meter.turns == meter.max_turns:
            meter.capped = True
            return self.send_error(401, "out of turns")  # a code that no agent retries
        meter.turns += 1
        if body.get("stream"):
            body["stream_options"] = {"include_usage": True}
        headers = {"Authorization": f"Bearer {meter.key}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{meter.upstream}/chat/completions", json.dumps(body).encode(), headers
        )
        try:
            response = urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            response = error
        with response, suppress(ConnectionError):  # the agent may have been stopped
            self.send_response(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            for line in response if body.get("stream") else [response.read()]:
                if b'"usage"' in line:
                    usage = json.loads(line.removeprefix(b"data:")).get("usage") or {}
                    meter.tokens += usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0)
                self.wfile.write(line)

    def log_message(self, *_):
        pass
