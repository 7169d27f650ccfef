"""Authentication, TLS, a replica set that loses its primary, and a sharded cluster."""

import signal
from urllib.parse import quote

import pytest
from bson import Int64, MaxKey

from flow.systems import FINISHED, numbered
from support.certificates import make_certificate
from support.mongo import Mongod, ReplicaSet, start_sharded_cluster
from support.waiting import wait_until

pytestmark = pytest.mark.mongodb


@pytest.fixture
def store_kind():
    """Each test names a store of its own."""
    return "sqlite"


def test_a_login_and_tls(flow, new_server_folder, certificate, cleanup):
    pem = flow.tenon.write("both.pem", certificate.key.read_text() + certificate.path.read_text())
    options = ["--auth", "--tlsMode", "requireTLS", "--tlsCertificateKeyFile", pem]
    options += ["--tlsCAFile", certificate.path, "--tlsAllowConnectionsWithoutCertificates"]
    server = cleanup.enter_context(
        Mongod(new_server_folder(), *options, tls=True, tlsCAFile=str(certificate.path))
    )
    password = "p@ss/word:9"
    server.client.admin.command("createUser", "sam", pwd=password, roles=["readWriteAnyDatabase"])

    def run(login, trusted, expect):
        url = f"mongodb://{login}{server.address}/?tls=true&tlsCAFile={trusted}"
        process = flow.tenon.run("run", "flow.yaml", env={"TENON_STORE": url}, expect=expect)
        assert "word" not in process.stderr
        return process.stderr

    flow.rows = numbered(2)
    login = f"sam:{quote(password, safe='')}@"
    assert "requires authentication" in run("", certificate.path, 1)
    assert "Authentication failed" in run("sam:wrong-word@", certificate.path, 1)
    assert "certificate verify failed" in run(
        login, make_certificate(flow.tenon.folder, "other").path, 1
    )
    assert flow.reads == []
    run(login, certificate.path, 0)
    assert flow.erp.values() == [1, 2]


def assert_all_sent_once(flow, client, count):
    assert flow.erp.values() == list(range(1, count + 1))
    assert client.default.orders_ADATA.count_documents({"status": FINISHED}) == count
    assert len(flow.records("--status", "FINISHED")) == count


@pytest.mark.soak
@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_a_replica_set_loses_its_primary_in_mid_run(flow, new_server_folder, cleanup, mishap):
    replicas = ReplicaSet(cleanup, new_server_folder() / "set", 3)
    flow.tenon.env["TENON_STORE"] = replicas.url
    flow.rows = numbered(3000)
    flow.define(to={"batch": 10})
    process = flow.tenon.start("run", "flow.yaml", "--debug")
    first = wait_until(replicas.primary)
    wait_until(lambda: len(flow.erp.documents) >= 300)
    first.process.send_signal(mishap)
    assert "trying again" in process.wait(timeout=150).stderr

    first.crash()
    assert_all_sent_once(flow, replicas.primary().client, 3000)


@pytest.mark.soak
def test_a_run_through_mongos_with_its_records_on_two_shards(flow, new_server_folder, cleanup):
    router = start_sharded_cluster(cleanup, new_server_folder(), shards=2)
    flow.tenon.env["TENON_STORE"] = router.url
    flow.rows = numbered(10)
    flow.erp.refuse = lambda document: "no" if document["id"] == 10 else None
    flow.run(expect=3)

    records = router.client.default.orders_ADATA
    records.create_index([("_id", "hashed")])
    router.client.admin.command("shardCollection", records.full_name, key={"_id": "hashed"})
    router.client.admin.command("split", records.full_name, middle={"_id": Int64(0)})
    (home,) = router.client.config.chunks.distinct("shard", {"min._id": Int64(0)})
    other = {"shard0": "shard1", "shard1": "shard0"}[home]
    bounds = [{"_id": Int64(0)}, {"_id": MaxKey()}]
    router.client.admin.command("moveChunk", records.full_name, bounds=bounds, to=other)

    flow.rows = numbered(1000)
    flow.erp.refuse = lambda _: None
    flow.command("retry", "10")
    flow.run()
    assert_all_sent_once(flow, router.client, 1000)
    shards = records.aggregate([{"$collStats": {"count": {}}}])
    assert [shard["count"] > 300 for shard in shards] == [True, True]
