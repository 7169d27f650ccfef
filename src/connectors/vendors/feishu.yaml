vendor: feishu
description: Feishu's directory, and Lark's under its own URL

connection:
  url: https://open.feishu.cn/open-apis
  needs: [app_id]
  secrets: [secret]
  ok: code == 0
  message: &message "{{ code }} {{ msg }}"
  throttled: code == 99991400
  retry_after: http.headers['x-ogw-ratelimit-reset']
  expired: code in [99991663, 99991664, 99991671]
  auth:
    login:
      url: auth/v3/tenant_access_token/internal
      body: { app_id: "{{ inputs.app_id | string }}", app_secret: "{{ inputs.secret | string }}" }
      ok: code == 0
      message: *message
      token: tenant_access_token
      expires_in: expire

source:
  http:
    url: "{{ inputs.api | safe }}"
    inputs: { page_size: 50 }
    params: { page_size: "{{ inputs.page_size }}", page_token: "{{ cursor }}" }
    query: "{{ params }}"
    # An empty list is left out.
    ok: code == 0 and data.has_more is boolean
    records: data.items | default([])
    paging: { by: cursor, next: data.page_token, more: data.has_more }

sources:
  departments:
    http:
      inputs: { root: "0" }
      url: contact/v3/departments/{{ inputs.root }}/children
      params: { fetch_child: true }
    id: open_department_id
    number: name
  users:
    http:
      url: contact/v3/users/find_by_department
      params: { department_id: "{{ item.open_department_id }}" }
    for_each:
      feishu:
        api: departments
        # The root has members too, and is no one's child.
        records: "([{'open_department_id': inputs.root}] if cursor is none else []) + data.items | default([])"
    id: open_id
    number: name
