vendor: jushuitan
description: Jushuitan's open platform

connection:
  url: https://openapi.jushuitan.com
  needs: [appkey]
  secrets: [secret]
  inputs: { zone: Asia/Shanghai }
  ok: code == 0
  message: "{{ code }} {{ msg }}"
  throttled: code in [199, 200]
  # Within both 5 a second and 100 a minute.
  quota: { requests: 5, per: 3s }
  # The token, the IP list, the signature, the clock and permissions: no record is at fault.
  expired: code in [100, 110, 120, 180, 190]
  auth:
    sign:
      value: (inputs.secret ~ params | items | sort('key') | map(item.key ~ item.value) | join) | md5
      send:
        form:
          app_key: "{{ inputs.appkey }}"
          timestamp: "{{ timestamp }}"
          charset: utf-8
          sign: "{{ signature }}"

logins:
  own_app:
    auth:
      login: &login
        url: openWeb/auth/getInitToken
        # Any six characters will do. These stay the same for the same instant.
        form: { grant_type: authorization_code, code: "{{ (now() | md5)[:6] }}" }
        signed: true
        ok: code == 0
        message: "{{ code }} {{ msg }}"
        token: data.access_token
        expires_in: data.expires_in
        send: { form: { access_token: "{{ token }}" } }
  refresh:
    secrets: [secret, refresh_token]
    auth:
      login:
        <<: *login
        url: openWeb/auth/refreshToken
        form: { grant_type: refresh_token, refresh_token: "{{ refresh_token }}", scope: all }
        refresh_token: "{{ inputs.refresh_token }}"
        next_refresh_token: data.refresh_token
  token:
    secrets: [secret, access_token]
    auth: { sign: { send: { form: { access_token: "{{ inputs.access_token }}" } } } }

source:
  http:
    url: &url "open/{{ inputs.api | removeprefix('/open/') | safe }}"
    inputs: { page_size: 100 }
    params:
      modified_begin: "{{ window.start | datetime(zone=inputs.zone) if window is defined }}"
      modified_end: "{{ window.end | datetime(zone=inputs.zone) if window is defined }}"
      page_index: "{{ page }}"
      page_size: "{{ inputs.page_size }}"
    form: { version: 2, biz: "{{ params }}" }
    paging: { by: page, more: data.has_next, total: data.data_count }

sources:
  # By row version, which no edit during the read can make it pass over.
  orders/single/query:
    http:
      params:
        modified_begin: null
        modified_end: null
        page_index: 1
        is_get_total: false
        start_ts: "{{ cursor }}"
      records: data.orders
      paging:
        by: cursor
        first: 1
        resume: true
        total: null
        next: (records | max('ts')).ts
        more: >-
          records | select(item.ts > cursor) | length > 0
          or records | length >= inputs.page_size and fail('a whole page has the same ts')
    id: o_id
    number: so_id
  orders_by_time:
    http: { records: data.orders }
    id: o_id
    number: so_id
    window: { span: 7d, format: iso }

target:
  http:
    url: *url
    params: {}
    form: { version: 2, biz: "{{ record | combine(params) }}" }
    # After an internal error, nothing says that the write had no effect.
    ok: code == 0 or code == 150 and fail('the outcome is not stated')

targets:
  jushuitan/orders/upload:
    http:
      batch: 50
      idempotent: true
      form: { biz: "{{ records }}" }
      results:
        list: data.datas | default(datas)
        ok: issuccess
        key: so_id
        message: msg
