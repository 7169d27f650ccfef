connection: dingtalk
vendor: dingtalk
appkey: dingacme
secret: "{{ secret.dingtalk }}"
---
connection: master
url: ${MASTER_URL}
