"""A disposable PostgreSQL cluster, and databases whose owners are no superusers."""

import itertools
import os
import secrets
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psycopg

from support.processes import Server, as_user

BIN = Path("/usr/lib/postgresql/15/bin")
# PostgreSQL refuses to run as root.
SYSTEM_USER = "postgres" if os.geteuid() == 0 else None

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Database:
    """A database as one role sees it. Each call connects anew, so it survives restarts."""

    cluster: "Postgres"
    name: str
    user: str

    @property
    def url(self) -> str:
        cluster = self.cluster
        return f"postgresql://{self.user}:{cluster.password}@127.0.0.1:{cluster.port}/{self.name}"

    def connect(self, autocommit: bool = True) -> psycopg.Connection[Row]:
        return psycopg.connect(self.url, autocommit=autocommit)

    def execute(self, sql: str, parameters: Sequence[Any] | None = None) -> None:
        """Without parameters, `sql` may hold several statements, which make one transaction."""
        with self.connect() as connection:
            connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
        with self.connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Any]:
        return [value for (value,) in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Sequence[Any] | None = None) -> Any:
        """The value in the only row, or None where there is no row."""
        (value,) = self.column(sql, parameters) or [None]
        return value

    def as_superuser(self) -> "Database":
        return replace(self, user="postgres")

    def refuse_connections(self) -> None:
        """Takes this database down, and leaves the rest of its cluster up."""
        admin = self.cluster.admin
        admin.execute(f'ALTER DATABASE "{self.name}" ALLOW_CONNECTIONS false')
        terminate = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(terminate, [self.name])

    def accept_connections(self) -> None:
        self.cluster.admin.execute(f'ALTER DATABASE "{self.name}" ALLOW_CONNECTIONS true')

    def drop(self) -> None:
        self.cluster.admin.execute(f'DROP DATABASE IF EXISTS "{self.name}" WITH (FORCE)')


class Postgres(Server):
    """All roles share one random password. `settings` may change between restarts."""

    def __init__(self, folder: Path, settings: Mapping[str, object] | None = None) -> None:
        super().__init__(folder)
        self.data = folder / "data"
        self.settings = dict(settings or {})
        self.password = secrets.token_hex(12)
        self.admin = Database(self, "postgres", "postgres")
        self._serial = itertools.count(1)

    def start(self) -> None:
        if not self.data.exists():
            self._initialise()
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            **self.settings,
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        command = [str(BIN / "postgres"), "-D", str(self.data), *options]
        self._launch(command, self._is_ready, user=SYSTEM_USER, death_signal="QUIT")

    def stop(self) -> None:
        self._end(signal.SIGINT)

    def crash(self) -> None:
        """Ends every backend at once with no checkpoint, so that the next start recovers."""
        self._end(signal.SIGQUIT)

    def create_database(self, schema: str = "", name: str = "") -> Database:
        """Makes a database and an ordinary role of the same name, which runs `schema` in it."""
        name = name or f"db{next(self._serial)}"
        with self.admin.connect() as connection:
            connection.execute(f"CREATE ROLE \"{name}\" LOGIN PASSWORD '{self.password}'")
            connection.execute(f'CREATE DATABASE "{name}" OWNER "{name}"')
        database = Database(self, name, name)
        if schema:
            database.execute(schema)
        return database

    def back_up(self) -> None:
        """Copies the whole cluster, which is down meanwhile, in place of any earlier copy."""
        self._copy_while_down(self.data, self.folder / "backup")

    def restore(self) -> None:
        self._copy_while_down(self.folder / "backup", self.data)

    def adopt(self, path: Path) -> Path:
        """Copies a file, such as a TLS key, to where the server alone can read it."""
        copy = Path(shutil.copy(path, self.folder))
        copy.chmod(0o600)
        if SYSTEM_USER:
            shutil.chown(copy, SYSTEM_USER)
        return copy

    def _copy_while_down(self, source: Path, target: Path) -> None:
        self.stop()
        shutil.rmtree(target, ignore_errors=True)
        subprocess.run(["cp", "--archive", source, target], check=True)
        self.start()

    def _initialise(self) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self.password)
        self.folder.chmod(0o700)
        if SYSTEM_USER:
            shutil.chown(self.folder, SYSTEM_USER)
            shutil.chown(password_file, SYSTEM_USER)
        command = [*as_user(SYSTEM_USER), str(BIN / "initdb"), str(self.data), "--no-sync"]
        command += ["--username=postgres", f"--pwfile={password_file}", "--auth=scram-sha-256"]
        command += ["--encoding=UTF8", "--locale=C.UTF-8"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def _is_ready(self) -> bool:
        return psycopg.pq.PGconn.ping(self.admin.url.encode()) == psycopg.pq.Ping.OK
