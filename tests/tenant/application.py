"""A sub-application that tells what it can see. A file in its home makes it misbehave."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HOME = Path.home()


def readable(path):
    try:
        return bool(Path(path).read_bytes())
    except OSError:
        return False


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503 if (HOME / "sick").exists() else 200)
        self.end_headers()
        sight = {"pid": os.getpid(), "env": dict(os.environ), "reads": readable(self.path)}
        self.wfile.write(json.dumps(sight).encode())

    def log_message(self, *_):
        pass


print(f"starting for {os.environ['TENANT_NAME']}", flush=True)
if os.environ.get("BROKEN"):
    sys.exit(f"cannot use {os.environ['DATABASE_URL']}")
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
