from support.directory import directory_sync
from support.directory_checker import differences


def test_a_dead_letter_is_retried_and_a_difference_repaired(tenon, master, new_tenant, request):
    tenant = new_tenant()
    tenant.execute("ALTER TABLE organizations ADD CONSTRAINT short CHECK (length(name) < 5)")
    master.execute("""INSERT INTO organizations ("tenantId", name) VALUES (1001, 'far too long');
                      INSERT INTO users ("tenantId", username) VALUES (1001, 'lisi')""")
    tenon.write("sync.yaml", directory_sync(master, {1001: tenant}))
    tenon.run("run", "sync.yaml", expect=3)

    # The server starts only now, so that `run` above did the work alone.
    as_admin = request.getfixturevalue("as_admin")
    dead_letter = as_admin("sync.findTheDeadLetter")
    assert "7000000000000000001" in dead_letter
    assert "short" in dead_letter

    tenant.execute(
        "ALTER TABLE organizations DROP CONSTRAINT short; UPDATE users SET nickname = 'x'"
    )
    assert "nickname" in as_admin("sync.retryAndRepair")
    assert differences(master, 1001, tenant) == []
