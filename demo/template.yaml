# What each new tenant gets. The directory's five tables are synced from the master.
template: starter
description: Accounts and organisation, kept in sync.
plugins: [directory]
master: ${MASTER_URL}
redis: ${REDIS_URL}                # leave it out to hand changes over in memory
databases: ${TENANT_SERVER_URL}    # where each tenant's role and database are made
