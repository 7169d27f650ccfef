connection: wangdiantong
vendor: wangdiantong
sid: acme
appkey: acme-ot
secret: "{{ secret.wangdiantong }}"
---
connection: kingdee
vendor: kingdee
url: https://erp.example.com/k3cloud
account: 65f1c0de
user: integration
app_id: "{{ secret.kingdee_app_id }}"
secret: "{{ secret.kingdee }}"
---
connection: orders
url: https://orders.example.com/api
auth: { bearer: "{{ secret.orders }}" }
