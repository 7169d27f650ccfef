import pytest

from alerts.desk import Desk


@pytest.fixture
def desk(tenon, http_server):
    return Desk(tenon, http_server)
