"""The time from a commit on the master until the row can be seen in its tenant."""

import itertools
import select
import statistics
import time
from collections.abc import Collection
from contextlib import ExitStack

from bench.databases import Site
from bench.measure import WrongResult

COMMITS_PER_SECOND = 200

# A notification is delivered when its transaction commits. ALWAYS, or replication would skip it.
ANNOUNCE_ARRIVALS = """
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_notify(''arrivals'', NEW.username); RETURN NULL; END';
CREATE TRIGGER announce AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION announce();
ALTER TABLE users ENABLE ALWAYS TRIGGER announce;
"""


class Prober:
    """Registers users at a steady rate, for each tenant in turn."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.serials = itertools.count(site.size)
        for tenant in site.tenants.values():
            tenant.execute(ANNOUNCE_ARRIVALS)

    def ms_after(self, quiet_seconds: float) -> float:
        """For one commit, to the only tenant."""
        (tenant,) = self.site.tenants.values()
        with self.site.master.connect() as master, tenant.connect() as session:
            session.execute("LISTEN arrivals")
            time.sleep(quiet_seconds)
            serial = next(self.serials)
            master.execute(f"CALL add_rows(0, {serial}, {serial}, 1)")
            committed = time.perf_counter()
            if not select.select([session], [], [], 60)[0]:
                raise WrongResult("the user never arrived")
            return 1000 * (time.perf_counter() - committed)

    def p99_ms(self, commits: int, watched: Collection[int]) -> float:
        """Only the `watched` tenants count. The first second warms up."""
        tenants = len(self.site.tenants)
        committed: dict[bytes, float] = {}
        arrived: dict[bytes, float] = {}
        with ExitStack() as stack:
            master = stack.enter_context(self.site.master.connect())
            sessions = [stack.enter_context(self.site.tenants[n].connect()) for n in watched]
            for session in sessions:
                session.execute("LISTEN arrivals")

            def listen(until: float) -> None:
                while (left := until - time.perf_counter()) > 0:
                    for session in select.select(sessions, [], [], left)[0]:
                        session.pgconn.consume_input()
                        while notification := session.pgconn.notifies():
                            arrived[notification.extra] = time.perf_counter()

            for step in range(-COMMITS_PER_SECOND, commits):
                next_due = time.perf_counter() + 1 / COMMITS_PER_SECOND
                serial = next(self.serials)
                master.execute(f"CALL add_rows(0, {serial}, {serial}, {tenants})")
                if step >= 0 and 1001 + serial % tenants in watched:
                    committed[b"user%d" % serial] = time.perf_counter()
                listen(next_due)

            deadline = time.perf_counter() + 60
            while missing := committed.keys() - arrived.keys():
                if time.perf_counter() > deadline:
                    raise WrongResult(f"{len(missing)} users never arrived")
                listen(time.perf_counter() + 0.1)
        delays = [arrived[name] - moment for name, moment in committed.items()]
        return 1000 * statistics.quantiles(delays, n=100, method="inclusive")[98]
