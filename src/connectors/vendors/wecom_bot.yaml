vendor: wecom_bot
description: A bot in a WeCom group. A connection's URL is its whole webhook address.

connection:
  ok: errcode == 0
  message: "{{ errcode }} {{ errmsg }}"
  throttled: errcode in [45009, 45033]
  quota: { requests: 20, per: 1m, pause: 1m }

targets:
  message:
    http:
      body: { msgtype: text, text: { content: "{{ text }}" } }
