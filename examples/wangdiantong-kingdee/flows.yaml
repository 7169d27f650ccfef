# Kingdee's materials, by the barcode that both systems know.
flow: materials
schedule: 1h
source:
  kingdee:
    api: ExecuteBillQuery
    form_id: BD_MATERIAL
    fields: { id: FMATERIALID, code: FNumber, barcode: FBARCODE, unit: FBaseUnitId.FNumber }
    order: FMATERIALID
    params: { FUseOrgId.FNumber: "{{ vars.org }}" }
  id: "'material-' ~ id" # a look-up tries IDs first, so none may look like a barcode
  number: barcode
vars: { org: "100" }
filter: false # nothing is sent: the records are here to be looked up
target: { file: { path: materials.jsonl } }
---
# What each shop shipped in a day becomes one audited sales issue.
flow: stockouts
schedule: "*/10 * * * *"
timezone: Asia/Shanghai
vars: { org: "100" }
tables:
  customers: { tmall: CUST0001, jd: CUST0002 }

source:
  wangdiantong: stockout_order_query_trade
  window: { from: 2026-12-01 }
  flatten: { path: details_list, id: rec_id }

group:
  by: [shop_no, consign_time | date]
  lines: [details_list.barcode, details_list.sell_price]
  sum: { quantity: details_list.goods_count }
  # Two hours after the day's end. An audited document cannot grow, so what comes later gets its own.
  close_after: consign_time | start_of('day') | date_add(26, 'hours')
  late: separate
  max_lines: 500

map:
  # A number of our own lets tenon find the document when a reply is lost.
  FBillNo: "WDT-{{ shop_no }}-{{ consign_time | date('%Y%m%d') }}-{{ group.part }}"
  FDate: "{{ consign_time | date }}"
  FStockOrgId: { FNumber: "{{ vars.org }}" }
  FCustomerID: { FNumber: "{{ shop_no | translate('customers') }}" }
  FEntity:
    $each: lines
    $map:
      # A document waits for a material that Kingdee lacks, and goes on by itself once it is there.
      FMaterialID: { FNumber: "{{ lookup('materials', item.details_list.barcode).code }}" }
      FUnitID: { FNumber: "{{ lookup('materials', item.details_list.barcode).unit }}" }
      FRealQty: "{{ item.quantity }}"
      FTaxPrice: "{{ item.details_list.sell_price | number }}"

steps:
  save: { kingdee: { api: BatchSave, form_id: SAL_OUTSTOCK } }
  submit: { kingdee: { api: Submit, form_id: SAL_OUTSTOCK } }
  audit: { kingdee: { api: Audit, form_id: SAL_OUTSTOCK } }
  # To your own order system. If your WangDianTong account has an API for this, name it instead:
  # wangdiantong: { api: …, preset: none }
  write_back:
    map:
      erp_id: "{{ steps.save.Id }}"
      erp_number: "{{ steps.save.Number }}"
      stockouts: "{{ lines | map(item.members) | flatten | map(item.order_no) | unique }}"
    http: { connection: orders, url: stockouts/booked, idempotent: true }
