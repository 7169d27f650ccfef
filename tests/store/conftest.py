import pytest

from flow.systems import Pipeline


@pytest.fixture
def flow(tenon, http_server):
    return Pipeline(tenon, http_server)


@pytest.fixture
def store_kind():
    return "mongodb"
