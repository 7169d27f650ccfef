vendor: wangdiantong
description: WangDianTong enterprise edition (openapi2)

connection:
  url: https://api.wangdian.cn/openapi2
  needs: [sid, appkey]
  secrets: [secret]
  inputs: { zone: Asia/Shanghai }
  ok: code == 0
  message: "{{ code }} {{ message }}"
  auth:
    sign:
      # Lengths count characters. JSON is sent in ASCII, where bytes would give the same.
      value: >-
        (params | items | sort('key')
          | map('%02d-%s:%04d-%s' | format(item.key | length, item.key, item.value | string | length, item.value))
          | join(';') ~ inputs.secret) | md5
      send:
        form:
          sid: "{{ inputs.sid }}"
          appkey: "{{ inputs.appkey }}"
          timestamp: "{{ timestamp }}"
          sign: "{{ signature }}"

source:
  http:
    url: &url "{{ inputs.api | removesuffix('.php') }}.php"
    inputs: { page_size: 100 }
    params:
      start_time: "{{ window.start | datetime(zone=inputs.zone) if window is defined }}"
      end_time: "{{ window.end | datetime(zone=inputs.zone) if window is defined }}"
      page_no: "{{ page }}"
      page_size: "{{ inputs.page_size }}"
    form: >-
      {{ params | items | to_object('key', item.value | tojson(ascii=true)
           if item.value is list or item.value is mapping else item.value) }}
    paging: { by: page, first: 0, total: total_count }

sources:
  trade_query: &trades
    http: { records: trades }
    id: trade_id
    number: trade_no
    window: { span: 60m, format: iso }
  his_trade_query: *trades
  stockout_order_query_trade:
    http: { records: stockout_list }
    # The number changes when a document is rejected and approved again.
    id: stockout_id
    number: order_no
    window: { span: 30d, format: iso }

target:
  http:
    url: *url
    params: {}
    form: >-
      {{ record | combine(params) | items | to_object('key', item.value | tojson(ascii=true)
           if item.value is list or item.value is mapping else item.value) }}

targets:
  trade_push:
    http:
      needs: [shop_no]
      batch: 50
      idempotent: true
      form: "{{ params | combine({'shop_no': inputs.shop_no, 'trade_list': records | tojson(ascii=true)}) }}"
      # Counts that do not add up mean a failure that the reply does not name.
      ok: code == 0 and new_count + chg_count + errors | default([]) | length == records | length
      message: record | tojson
      results: { rejected: "errors | default([])", key: tid, message: error, unlisted: accepted }
  goods_push:
    http:
      batch: 49
      idempotent: true
      form: "{{ params | combine({'goods_list': records | tojson(ascii=true)}) }}"
      ok: code == 0 and errors is blank
      message: record | tojson
