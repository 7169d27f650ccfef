flow: orders
description: Each line of a paid order goes to the ERP.
schedule: 2s

source:
  http:
    connection: shop
    url: trades
    query:
      from: "{{ window.start }}"
      to: "{{ window.end }}"
      page: "{{ page }}"
      size: 100
    records: trades
    paging: { by: page, first: 0, total: total_count }
  window: { from: 2026-01-01, overlap: 10s, format: unix }
  id: trade_id       # what makes it the same record
  number: trade_no   # what people search for
  flatten: { path: goods_list, id: rec_id }

filter: trade_status == "paid"

tables:
  warehouses: { "1": CK-SELF, "2": CK-3PL }
  materials:
    SCANNER: M-1001
    LABELS: M-1002
    PRINTER: M-1003
    SCALE: M-1004

map:
  FBillNo: "{{ trade_no }}-{{ goods_list.rec_id }}"
  FCustomer: "{{ buyer }}"
  FStock: "{{ warehouse_type | translate('warehouses') }}"
  FMaterial:
    FNumber: "{{ goods_list.goods_no | translate('materials') }}"
  FAmount: "{{ (goods_list.num * goods_list.price) | round(2) }}"

target:
  http:
    connection: erp
    url: batchSave
    batch: 100
    body: { Model: "{{ records }}" }
    # Where the reply gives its verdict on each document.
    results: { accepted: success, rejected: error, index: DIndex, message: Message }
