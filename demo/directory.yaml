# Accounts and organisation go from the master to each tenant's own database.
sync: directory
master: ${MASTER_URL}
redis: ${REDIS_URL}                # leave it out to hand changes over in memory

# Keys and references come from the master's catalog.
tables:
  users:         { tenant: tenantId, exclude: [resetToken] }
  organizations: { tenant: tenantId }
  employees:     { tenant: tenantId }
  identities:    { tenant: tenantId }
  rolesUsers:    { tenant: { via: userId } }   # a role link goes where its user goes

instances:
  - { tenant: 1001, id: acme, database: "${ACME_URL}" }
  - { tenant: 1002, id: globex, database: "${GLOBEX_URL}" }
