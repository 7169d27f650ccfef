"""A disposable Redis server."""

import shutil
from pathlib import Path

import redis

from support.processes import Server


class Redis(Server):
    """Keeps an append-only file across restarts. `options` go to redis-server's command line."""

    def __init__(self, folder: Path, *options: str, config: str = "") -> None:
        super().__init__(folder)
        self.options = list(options)
        self.config = [config] if config else []
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True, socket_timeout=30)

    def start(self) -> None:
        command = ["redis-server", *self.config, "--bind", "127.0.0.1", "--port", str(self.port)]
        self._launch([*command, "--save", "", "--appendonly", "yes", *self.options], self._is_ready)

    def restart_empty(self) -> None:
        self.crash()
        shutil.rmtree(self.folder / "appendonlydir")
        self.start()

    def _is_ready(self) -> bool:
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
