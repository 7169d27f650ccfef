flow: orders
source:
  http:
    url: ${API_URL}/trades
    query: { page_no: "{{ page }}", page_size: 100 }
    ok: code == 0
    records: trades
    paging: { by: page, first: 0, total: total_count }
  id: trade_id
  number: trade_no
  flatten: { path: goods_list, id: rec_id }
tables:
  warehouses: { "1": CK-SELF, "2": CK-3PL }
map:
  FBillNo: "{{ trade_no }}-{{ goods_list.rec_id }}"
  FDate: "{{ trade_time }}"
  FShop: "{{ shop_no }}"
  FCustomer: "{{ buyer_nick }}"
  FStock: "{{ warehouse_type | translate('warehouses') }}"
  FMaterial: "{{ goods_list.goods_no }}"
  FName: "{{ goods_list.goods_name }}"
  FQty: "{{ goods_list.num }}"
  FPrice: "{{ goods_list.price }}"
  FAmount: "{{ (goods_list.num * goods_list.price) | round(4) }}"
target:
  http:
    url: ${API_URL}/batchSave
    batch: 100
    body: { Model: "{{ records }}" }
    results: { accepted: success, rejected: error, index: DIndex, message: Message }
