# Each tenant has these two connections, with its own secret.
connection: shop
url: ${SHOP_URL}
auth: { bearer: "{{ secret.shop }}" }
ok: code == 0                      # this API reports its errors in the body
---
connection: erp
url: ${ERP_URL}
