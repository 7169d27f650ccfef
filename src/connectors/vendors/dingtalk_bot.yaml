vendor: dingtalk_bot
description: A custom bot in a DingTalk group. A connection's URL is its whole webhook address.

connection:
  inputs: { secret: "" }
  ok: errcode == 0
  message: "{{ errcode }} {{ errmsg }}"
  throttled: errcode == 410100
  quota: { requests: 20, per: 1m, pause: 1m }
  auth:
    sign:
      value: (timestamp_ms ~ '\n' ~ inputs.secret) | hmac(inputs.secret, output='base64')
      send:
        query:
          timestamp: "{{ timestamp_ms if inputs.secret }}"
          sign: "{{ signature if inputs.secret }}"

targets:
  message:
    http:
      body: { msgtype: text, text: { content: "{{ text }}" } }
