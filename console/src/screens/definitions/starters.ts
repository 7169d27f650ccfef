/* What a new definition of each kind starts as. */

export const STARTERS: Record<string, string> = {
  flow: `flow: my-flow
schedule: 5m

source:
  http:
    url: https://shop.example.com/orders
    query: { page: "{{ page }}" }
    records: orders
    paging: { by: page }
  id: order_id

map:
  BillNo: "{{ order_no }}"

target:
  http:
    url: https://erp.example.com/bills
`,
  connection: `connection: my-erp
url: https://erp.example.com/api
auth: { bearer: "{{ secret.erp }}" }
`,
  sync: `sync: my-sync
master: "{{ secret.master_url }}"
tables:
  users: { tenant: tenantId }
instances:
  - { tenant: 1001, id: acme, database: "{{ secret.acme_url }}" }
`,
  alert: `alert: on-call
when: [error, unknown, dead_letter, lag, stalled]
to: my-bot
`,
  settings: `settings: main
vars: { org: "100" }
`,
  template: `template: my-template
plugins: [directory]
master: "{{ secret.master_url }}"
databases: "{{ secret.tenant_server_url }}"
`,
};

/** These belong to no one tenant. */
export const SHARED_KINDS = ["sync", "template", "plugin", "vendor"];
