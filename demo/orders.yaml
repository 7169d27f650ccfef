# Paid orders go from a shop to an ERP, one ERP document for each line of an order.
flow: orders

source:
  http:
    url: ${SHOP_URL}
    query: { page_no: "{{ page }}", page_size: 2 }
    ok: code == 0                  # this API reports its errors in the body
    records: trades
    paging: { by: page, first: 0, total: total_count }
  id: trade_id                     # what makes a second reading the same record
  number: trade_no                 # what people search for
  flatten: { path: goods_list, id: rec_id }

filter: trade_status == "paid"

tables:
  warehouses: { "1": CK-SELF, "2": CK-3PL }

map:
  FBillNo: "{{ trade_no }}-{{ goods_list.rec_id }}"
  FCustomer: "{{ buyer }}"
  FStock: "{{ warehouse_type | translate('warehouses') }}"
  FMaterial: { FNumber: "{{ goods_list.goods_no }}" }
  FAmount: "{{ (goods_list.num * goods_list.price) | round(2) }}"

target:
  http:
    url: ${ERP_URL}
    batch: 100
    body: { Model: "{{ records }}" }
    # Where the ERP's reply gives its verdict on each document.
    results: { accepted: success, rejected: error, index: DIndex, message: Message }
