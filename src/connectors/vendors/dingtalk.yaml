vendor: dingtalk
description: DingTalk's directory

connection:
  url: https://oapi.dingtalk.com
  needs: [appkey]
  secrets: [secret]
  ok: errcode == 0
  message: &message "{{ errcode }} {{ errmsg }}"
  # Code 88 wraps the real one.
  throttled: (sub_code if errcode == 88 else errcode) in [90002, 90018]
  expired: (sub_code if errcode == 88 else errcode) in [40014, 42001]
  auth:
    login:
      url: gettoken
      query: { appkey: "{{ inputs.appkey }}", appsecret: "{{ inputs.secret }}" }
      ok: errcode == 0
      message: *message
      token: access_token
      expires_in: expires_in
      send: { query: { access_token: "{{ token }}" } }

source:
  http:
    url: "{{ inputs.api | safe }}"
    params: {}
    body: "{{ params }}"

sources:
  departments:
    http:
      inputs: { root: 1 }
      # The root is no one's child, so it is asked for by itself.
      url: "topapi/v2/department/{{ 'get' if parent is none else 'listsub' }}"
      params: { dept_id: "{{ parent | default(inputs.root) }}" }
      records: result
    recurse: { by: dept_id }
    id: dept_id
    number: name
  users:
    http:
      inputs: { page_size: 100 }
      url: topapi/v2/user/list
      params: { dept_id: "{{ item.dept_id }}", cursor: "{{ cursor }}", size: "{{ inputs.page_size }}" }
      ok: errcode == 0 and result.has_more is boolean
      # These two differ by department, so a user in several would seem to change in every run.
      records: result.list | map(item | without('leader', 'dept_order'))
      paging: { by: cursor, first: 0, next: result.next_cursor, more: result.has_more }
    for_each: { flow: departments }
    id: userid
    number: name
