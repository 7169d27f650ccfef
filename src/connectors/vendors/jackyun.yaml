vendor: jackyun
description: JackYun's open platform

connection:
  url: https://open.jackyun.com/open/openapi/do
  needs: [appkey]
  secrets: [secret]
  inputs: { zone: Asia/Shanghai }
  ok: code == 200
  message: "{{ subCode }} {{ msg }}"
  # The application has not subscribed to the method, or the platform is not enabled.
  expired: code != 200 and subCode in ['0130020310', '0130000609']
  auth:
    sign:
      value: >-
        (inputs.secret
          ~ params | without('contextid', 'token') | items | sort('key') | map(item.key ~ item.value) | join
          ~ inputs.secret) | lower | md5
      send:
        form:
          appkey: "{{ inputs.appkey }}"
          version: v1.0
          contenttype: json
          timestamp: "{{ timestamp | datetime(zone=inputs.zone) }}"
          sign: "{{ signature }}"

source:
  http:
    inputs: { page_size: 50 }
    params:
      pageIndex: "{{ page }}"
      pageSize: "{{ inputs.page_size }}"
    # In ASCII, since the signature is lower-cased and the rules for other letters vary.
    form: { method: "{{ inputs.api }}", bizcontent: "{{ params | tojson(ascii=true) }}" }
    # The data is a list or an object around one list, and either may come as JSON text.
    records: >-
      [result.data | fromjson if result.data is string else result.data]
        | map(item | values | select('list') | first
              if item is mapping and item | values | select('list') | length == 1 else item)
        | first
    paging: { by: page, first: 0 }

sources:
  erp.storage.goodsdocout.v2:
    http:
      needs: [fields]
      params:
        # The API spells it so.
        selelctFields: "{{ (['goodsdocNo'] + inputs.fields | list) | unique | join(',') }}"
        gmtModifiedStart: "{{ window.start | datetime(zone=inputs.zone) if window is defined }}"
        gmtModifiedEnd: "{{ window.end | datetime(zone=inputs.zone) if window is defined }}"
    id: goodsdocNo
    window: { span: 1d, format: iso }

target:
  http:
    params: {}
    form:
      method: "{{ inputs.api }}"
      bizcontent: "{{ record | combine(params) | tojson(ascii=true) }}"
    # After an "unknown error", nothing says that the write had no effect.
    ok: code == 200 or (code != 0 or subCode == '0130020001') and fail('the outcome is not stated')
