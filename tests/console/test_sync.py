from support.directory import directory_sync
from support.directory_checker import differences


def test_a_dead_letter_is_retried_and_a_difference_repaired(tenon, master, new_tenant, request):
    tenant = new_tenant()
    tenant.execute("ALTER TABLE organizations ADD CONSTRAINT short CHECK (length(name) < 5)")
    master.execute("""INSERT INTO organizations ("tenantId", name) VALUES (1001, 'far too long');
                      INSERT INTO users ("tenantId", username) VALUES (1001, 'lisi')""")
    tenon.write("sync.yaml", directory_sync(master, {1001: tenant}))
    tenon.run("run", "sync.yaml", expect=3)
    tenant.execute("ALTER TABLE organizations DROP CONSTRAINT short; UPDATE users SET nickname = 'x'")

    seen = request.getfixturevalue("as_admin")("sync.retryAndRepair")
    assert "7000000000000000001" in seen["deadLetter"]
    assert "short" in seen["deadLetter"]
    assert "nickname" in seen["difference"]
    assert differences(master, 1001, tenant) == []
