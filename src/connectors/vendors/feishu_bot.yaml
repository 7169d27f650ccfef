vendor: feishu_bot
description: A custom bot in a Feishu or Lark group. A connection's URL is its whole webhook address.

connection:
  inputs: { secret: "" }
  ok: code == 0
  message: "{{ code }} {{ msg }}"
  throttled: code == 11232
  # Within both 5 a second and 100 a minute.
  quota: { requests: 5, per: 3s, pause: 10s }

targets:
  message:
    http:
      params: { time: "{{ now() | timestamp | string }}" }
      body:
        timestamp: "{{ params.time if inputs.secret }}"
        # The time and the secret are the key, and nothing is signed with it.
        sign: "{{ '' | hmac(params.time ~ '\\n' ~ inputs.secret, output='base64') if inputs.secret }}"
        msg_type: text
        content: { text: "{{ text }}" }
