"""A disposable MariaDB server, and databases whose users have no rights beyond them."""

import itertools
import os
import secrets
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from support.processes import Server

Row = tuple[Any, ...]
# The server runs as root only when it is told to.
AS_CALLER = ["--user=root"] if os.geteuid() == 0 else []


@dataclass(frozen=True)
class MariaDatabase:
    """A database and the user of the same name. Each call connects anew."""

    server: "MariaDb"
    name: str

    @property
    def url(self) -> str:
        server = self.server
        return f"mysql://{self.name}:{server.password}@127.0.0.1:{server.port}/{self.name}"

    def connect(self, autocommit: bool = True) -> Any:
        return self.server.connect(database=self.name, autocommit=autocommit)

    def rows(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
        """`sql` may hold several statements; the rows are the last one's."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            while cursor.nextset():
                pass
            return list(cursor.fetchall())

    def execute(self, sql: str, parameters: Sequence[Any] | None = None) -> None:
        self.rows(sql, parameters)

    def column(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Any]:
        return [value for (value,) in self.rows(sql, parameters)]

    def value(self, sql: str, parameters: Sequence[Any] | None = None) -> Any:
        (value,) = self.column(sql, parameters) or [None]
        return value


class MariaDb(Server):
    """`options` go to the server's command line, and may change between restarts."""

    def __init__(self, folder: Path, *options: str) -> None:
        super().__init__(folder)
        self.options = list(options)
        self.socket = folder / "socket"
        self.password = secrets.token_hex(12)
        self._serial = itertools.count(1)
        self._storage = [f"--datadir={folder / 'data'}", "--innodb-log-file-size=64M", *AS_CALLER]

    def connect(self, **options: Any) -> Any:
        """As the administrator, who can log in only through the socket."""
        return pymysql.connect(
            unix_socket=str(self.socket),
            user="root",
            charset="utf8mb4",
            client_flag=CLIENT.MULTI_STATEMENTS,
            **options,
        )

    def start(self) -> None:
        is_new = not (self.folder / "data").exists()
        if is_new:
            command = ["mariadb-install-db", "--no-defaults", *self._storage, "--skip-test-db"]
            command += ["--auth-root-authentication-method=normal", "--debug-no-sync"]
            subprocess.run(command, check=True, capture_output=True)
            self.folder.chmod(0o700)
        command = ["/usr/sbin/mariadbd", "--no-defaults", *self._storage, "--skip-name-resolve"]
        command += ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.socket}"]
        command += [f"--tmpdir={self.folder}", "--character-set-server=utf8mb4"]
        self._launch([*command, *self.options], self._is_ready)
        if is_new:
            MariaDatabase(self, "mysql").execute(
                "DELETE FROM global_priv WHERE host <> 'localhost'; FLUSH PRIVILEGES"
            )

    def create_database(self, schema: str = "", sees_transactions: bool = True) -> MariaDatabase:
        name = f"db{next(self._serial)}"
        MariaDatabase(self, "mysql").execute(
            f"CREATE DATABASE {name}; CREATE USER {name} IDENTIFIED BY '{self.password}';"
            f"GRANT ALL ON {name}.* TO {name}"
            + (f"; GRANT PROCESS ON *.* TO {name}" if sees_transactions else "")
        )
        database = MariaDatabase(self, name)
        if schema:
            database.execute(schema)
        return database

    def _is_ready(self) -> bool:
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True
