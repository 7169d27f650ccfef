connection: jackyun
vendor: jackyun
appkey: "10012345"
secret: "{{ secret.jackyun }}"
---
connection: kingdee
vendor: kingdee
url: https://erp.example.com/k3cloud
account: 65f1c0de
user: integration
app_id: "{{ secret.kingdee_app_id }}"
secret: "{{ secret.kingdee }}"
