import pytest

from support.certificates import make_certificate
from support.mariadb import MariaDb
from support.processes import scratch_folder

# As lax and as far from UTC as servers come, so that the session's own settings have to hold.
SETTINGS = ["--sql-mode=", "--default-time-zone=+08:00", "--max-allowed-packet=4M"]
QUICK = ["--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]


@pytest.fixture(scope="session")
def mariadb(postgres):
    with scratch_folder(postgres.folder.parent) as folder:
        certificate = make_certificate(folder)
        tls = [f"--ssl-cert={certificate.path}", f"--ssl-key={certificate.key}"]
        with MariaDb(folder, *SETTINGS, *QUICK, *tls) as server:
            yield server


@pytest.fixture(params=["postgres", "mysql"])
def kind(request):
    return request.param


@pytest.fixture
def create(kind, tenon, request):
    """Makes a database of the kind under test, and points ${DB} at it."""

    def create_database(schema):
        if kind == "postgres":
            database = request.getfixturevalue("new_database")(schema)
        else:
            schema = schema.replace("timestamp(6)", "datetime(6)")
            database = request.getfixturevalue("mariadb").create_database(schema)
        tenon.env["DB"] = database.url
        return database

    return create_database
