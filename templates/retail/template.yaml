template: retail
description: A shop's staff and their attendance.
plugins: [attendance]
master: ${MASTER_URL}
redis: ${REDIS_URL}
databases: ${TENANT_SERVER_URL}
app:
  command: [node, server.mjs]
  health: "http://127.0.0.1:{{ port }}/health"
