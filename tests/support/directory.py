"""The five tables of accounts and organisation, and the sync that covers them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from support.postgres import Database

# In a tenant, only `users` draws its own IDs.
TENANT_SCHEMA = Path(__file__).with_suffix(".sql").read_text()

# The master's IDs are far from a tenant's, so that one copied unmapped cannot pass for right.
MASTER_SCHEMA = f"""{TENANT_SCHEMA}
ALTER SEQUENCE users_id_seq RESTART 10086;
CREATE SEQUENCE snowflakes START 7000000000000000001;
ALTER TABLE organizations ALTER id SET DEFAULT nextval('snowflakes');
ALTER TABLE employees ALTER id SET DEFAULT nextval('snowflakes');
ALTER TABLE identities ALTER id SET DEFAULT nextval('snowflakes');
"""


def directory_sync(
    master: Database, tenants: Mapping[int, Database], redis_url: str | None = None
) -> dict[str, Any]:
    """The definition of the sync `directory`, with an instance `t<tenant>` for each tenant."""
    return {
        "sync": "directory",
        "master": master.url,
        **({"redis": redis_url} if redis_url else {}),
        "tables": {
            "users": {"tenant": "tenantId", "exclude": ["resetToken"]},
            "organizations": {"tenant": "tenantId"},
            "employees": {"tenant": "tenantId"},
            "identities": {"tenant": "tenantId"},
            "rolesUsers": {"tenant": {"via": "userId"}},
        },
        "instances": [
            {"tenant": tenant, "id": f"t{tenant}", "database": database.url}
            for tenant, database in tenants.items()
        ],
    }
