plugin: catalog
description: Products that the operator keeps on the master, each with the account that buys it.
requires: [directory]
master_migrations: [master/001_tables.sql]
migrations: [001_tables.sql]
tables:
  products: { tenant: tenantId, refs: { buyerId: users } }
env: { CATALOG: "on" }
