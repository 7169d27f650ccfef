import pytest

from support.tenants import Saas


@pytest.fixture
def new_saas(tenon, cleanup):
    def create(master, redis=None, **template):
        saas = Saas(tenon, master, redis, template)
        cleanup.callback(saas.drop_all)
        return saas

    return create


@pytest.fixture
def saas(new_saas, new_database, redis):
    """With an empty master, on which tenon makes the directory."""
    return new_saas(new_database(), redis)


@pytest.fixture
def plain(new_saas, new_database):
    """The same without Redis."""
    return new_saas(new_database())
