vendor: wangdiantong_flagship
description: WangDianTong flagship edition

connection:
  url: http://wdt.wangdian.cn/openapi
  needs: [sid, appkey]
  secrets: [secret] # as it is issued: secret:salt
  inputs: { zone: Asia/Shanghai }
  ok: status == 0
  message: "{{ status }} {{ message }}"
  throttled: status == 100 and message | matches('^超过每分钟最大(调用频率|并发次数)限制')
  quota: { pause: 5m }
  # One-time passwords, the IP list, the clock and the version: no record is at fault.
  expired: status in [3, 6, 7, 8]
  auth:
    sign:
      value: >-
        ((inputs.secret | split(':'))[0]
          ~ params | combine({'body': body}) | items | sort('key') | map(item.key ~ item.value) | join
          ~ (inputs.secret | split(':'))[0]) | md5
      send:
        query:
          sid: "{{ inputs.sid }}"
          key: "{{ inputs.appkey }}"
          salt: >-
            {{ (inputs.secret | split(':'))[1] if ':' in inputs.secret | string
               else fail('the secret is issued as secret:salt, and both parts are needed') }}
          v: "1.0"
          timestamp: "{{ timestamp - 1325347200 }}"
          sign: "{{ signature }}"

source:
  http:
    inputs: { page_size: 200 }
    query:
      method: "{{ inputs.api }}"
      page_no: "{{ page }}"
      page_size: "{{ inputs.page_size }}"
      calc_total: 1
    params:
      start_time: "{{ window.start | datetime(zone=inputs.zone) if window is defined }}"
      end_time: "{{ window.end | datetime(zone=inputs.zone) if window is defined }}"
    body: ["{{ params }}"]
    paging: { by: page, first: 0, total: data.total_count }

sources:
  sales.TradeQuery.queryWithDetail:
    http: { records: data.order }
    id: trade_no
    window: { span: 60m, format: iso }

target:
  http:
    query: { method: "{{ inputs.api }}" }
    body: ["{{ record }}"]
    # After a database error (4, 5), nothing says that the write had no effect.
    ok: "fail('the outcome is not stated') if status in [4, 5] else status == 0 and data.error_list is blank"
    message: record | tojson

targets:
  goods.Goods.batchPush:
    http:
      batch: 50
      idempotent: true
      body: ["{{ records }}"]
      ok: &taken status == 0 or status in [4, 5] and fail('the outcome is not stated')
      results: &failures
        { rejected: data.error_list, key: "no", record_key: goods_no, message: error, unlisted: accepted }
  sales.RawTrade.pushSelf2:
    http:
      needs: [shop_no]
      batch: 100
      idempotent: true
      # The API takes orders, lines and discounts as three lists, which are joined by tid.
      body:
        - "{{ inputs.shop_no | string }}"
        - "{{ records | map(item | without('order_list', 'discount_list')) }}"
        - "{{ records | map(item.order_list) | flatten }}"
        - "{{ records | map(item.discount_list | default([])) | flatten }}"
      ok: *taken
      results: { <<: *failures, record_key: tid }
