import pytest

from sync.rig import Rig


@pytest.fixture
def rig(tenon, master, new_tenant, redis):
    """The five tables, with tenants 1001 (`a`) and 1002 (`b`), over Redis."""
    return Rig.directory(tenon, master, {1001: new_tenant(), 1002: new_tenant()}, redis)


@pytest.fixture
def solo(tenon, master, new_tenant):
    """The five tables, with tenant 1001 (`a`) alone, in memory."""
    return Rig.directory(tenon, master, {1001: new_tenant()})


@pytest.fixture
def custom(tenon, new_database):
    """Makes a sync of any tables, to tenants 1 (`a`), 2 (`b`) and so on, in memory."""

    def create(schema, tables, tenant_schema=None, tenants=1):
        master = new_database(schema)
        databases = {n: new_database(tenant_schema or schema) for n in range(1, tenants + 1)}
        rig = Rig.directory(tenon, master, databases)
        rig.define(tables=tables)
        return rig

    return create
