vendor: wecom
description: WeCom's directory

connection:
  url: https://qyapi.weixin.qq.com/cgi-bin
  needs: [corp_id]
  secrets: [secret]
  ok: errcode == 0
  message: &message "{{ errcode }} {{ errmsg }}"
  throttled: errcode in [45009, 45033]
  expired: errcode in [40014, 42001]
  auth:
    login:
      url: gettoken
      query: { corpid: "{{ inputs.corp_id }}", corpsecret: "{{ inputs.secret }}" }
      ok: errcode == 0
      message: *message
      token: access_token
      expires_in: expires_in
      send: { query: { access_token: "{{ token }}" } }

source:
  http:
    url: "{{ inputs.api | safe }}"
    params: {}
    query: "{{ params }}"

sources:
  departments:
    http: { url: department/list, records: department }
    id: id
    number: name
  users:
    http:
      url: user/list
      params: { department_id: "{{ item.id }}" }
      records: userlist
    for_each: { wecom: { api: departments } }
    id: userid
    number: name
