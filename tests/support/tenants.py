"""An operator's servers, and the few things that every test does with their tenants."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from support.postgres import Database
from support.redis_server import Redis
from support.tenon import Process, Tenon


@dataclass
class Saas:
    """The template `shop`. Tenants' databases are made by a role that is no superuser."""

    tenon: Tenon
    master: Database
    redis: Redis | None = None
    template: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        cluster = self.master.cluster
        self.maker = Database(cluster, "postgres", f"maker_{secrets.token_hex(4)}")
        cluster.admin.execute(
            f"CREATE ROLE {self.maker.user} LOGIN CREATEDB CREATEROLE PASSWORD '{cluster.password}'"
        )
        self.tenon.env |= {"MASTER_URL": self.master.url, "TENANT_SERVER_URL": self.maker.url}
        servers = {"master": "${MASTER_URL}", "databases": "${TENANT_SERVER_URL}"}
        if self.redis:
            self.tenon.env["REDIS_URL"] = self.redis.url
            servers["redis"] = "${REDIS_URL}"
        self.template = {"template": "shop", "plugins": ["directory"], **servers, **self.template}
        self.define()

    def define(self, **changes: Any) -> None:
        self.template |= changes
        self.tenon.run("apply", self.tenon.write("shop.yaml", self.template))

    def plugin(self, name: str, files: Mapping[str, Any] | None = None, **keys: Any) -> None:
        """Writes and applies a plugin, whose migrations and flows are `files` unless `keys` say."""
        files = files or {}
        for file, content in files.items():
            self.tenon.write(f"plugins/{name}/{file}", content)
        listed = {
            "migrations": [file for file in files if file.endswith(".sql")],
            "flows": [file for file in files if file.endswith(".yaml")],
        }
        definition: dict[str, Any] = {"plugin": name, **listed, **keys}
        self.tenon.run("apply", self.tenon.write(f"plugins/{name}/plugin.yaml", definition))

    def order(self, name: str = "acme", number: object = 1001, *plugins: str) -> list[object]:
        extras = [word for plugin in plugins for word in ("--plugin", plugin)]
        return ["tenant", "add", name, "--id", number, "--template", "shop", *extras]

    def add(
        self, name: str = "acme", number: object = 1001, *plugins: str, expect: int = 0
    ) -> Process:
        return self.tenon.run(*self.order(name, number, *plugins), "--json", expect=expect)

    def show(self, name: str = "acme") -> Any:
        (row,) = self.tenon.json("tenant", "show", name)
        return row

    def database(self, name: str = "acme") -> Database:
        """As a superuser sees it."""
        return Database(self.master.cluster, self.show(name)["database"], "postgres")

    def credentials(self, name: str = "acme") -> dict[str, str]:
        """The URLs of the tenant's receiver."""
        self.tenon.run("tenant", "unit", name, "--into", f"units/{name}")
        lines = (self.tenon.folder / f"units/{name}/receiver.env").read_text().splitlines()
        return {key: value.strip('"') for key, value in (line.split("=", 1) for line in lines)}

    def made(self) -> list[str]:
        """The databases that tenon has made."""
        return self.maker.column(
            "SELECT datname FROM pg_database WHERE pg_has_role(datdba, 'MEMBER') ORDER BY 1"
        )

    def roles(self) -> list[str]:
        return self.maker.column(
            "SELECT rolname FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')"
            " AND rolname <> current_user AND rolname !~ '^pg_' ORDER BY 1"
        )

    def drop_all(self) -> None:
        for name in self.made():
            Database(self.master.cluster, name, "postgres").drop()
