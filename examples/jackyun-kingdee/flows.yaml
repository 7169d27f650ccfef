# JackYun's other issues become Kingdee's miscellaneous deliveries, a hundred in a request.
flow: outbound
schedule: "*/5 * * * *"
timezone: Asia/Shanghai
vars: { org: "100", department: BM000001 }
tables:
  warehouses: { "0001": CK001, "0002": CK002 }

source:
  jackyun:
    api: erp.storage.goodsdocout.v2
    fields:
      - inouttype
      - inOutDate
      - warehouseCode
      - goodsDocDetailList.goodsNo
      - goodsDocDetailList.quantity
  window: { from: 2026-12-01 }

filter: inouttype != 201 # sales issues are booked with their orders

map:
  FBillNo: "{{ goodsdocNo }}"
  FStockOrgId: { FNumber: "{{ vars.org }}" }
  FDeptId: { FNumber: "{{ vars.department }}" }
  FDate: "{{ inOutDate | date }}"
  FEntity:
    $each: goodsDocDetailList
    $map:
      FMaterialId: { FNumber: "{{ item.goodsNo }}" }
      FStockId: { FNumber: "{{ warehouseCode | translate('warehouses') }}" }
      FQty: "{{ item.quantity }}"

target:
  kingdee:
    api: BatchSave
    form_id: STK_MisDelivery
    params: { IsVerifyBaseDataField: true } # an unknown material fails its document
