vendor: kingdee
description: Kingdee K3 Cloud. Each customer has its own URL, which ends in /k3cloud.

connection:
  needs: [account, user, app_id]
  secrets: [secret]
  inputs: { lcid: 2052, zone: Asia/Shanghai }
  # A query puts its errors where the first value would be.
  message: >-
    Result.ResponseStatus.Errors | default(record[0][0].Result.ResponseStatus.Errors) | join('; ', 'Message')
  throttled: >-
    Result.ResponseStatus.MsgCode | default(record[0][0].Result.ResponseStatus.MsgCode) == 14
    and Result.ResponseStatus.SuccessEntitys is blank
  # A lost session; no permission; no licence; an administrator's account.
  expired: >-
    Result.ResponseStatus.MsgCode | default(record[0][0].Result.ResponseStatus.MsgCode) in [1, 2, 7, 15]
    and Result.ResponseStatus.SuccessEntitys is blank

logins:
  app_secret:
    auth:
      login: &session
        url: Kingdee.BOS.WebApi.ServicesStub.AuthService.LoginByAppSecret.common.kdsvc
        body:
          parameters: >-
            {{ [inputs.account, inputs.user, inputs.app_id, inputs.secret] | map('string') + [inputs.lcid] }}
        ok: LoginResultType == 1
        message: "{{ LoginResultType }} {{ Message }}"
        expires_in: 1200
  password:
    needs: [account, user]
    secrets: [password]
    auth:
      login:
        <<: *session
        url: Kingdee.BOS.WebApi.ServicesStub.AuthService.ValidateUser.common.kdsvc
        body:
          parameters: "{{ [inputs.account, inputs.user, inputs.password] | map('string') + [inputs.lcid] }}"
  sign:
    inputs: { digest: sha256 }
    auth:
      login:
        <<: *session
        url: Kingdee.BOS.WebApi.ServicesStub.AuthService.LoginBySign.common.kdsvc
        params: { time: "{{ now() | timestamp }}" }
        body:
          parameters:
            - "{{ inputs.account | string }}"
            - "{{ inputs.user | string }}"
            - "{{ inputs.app_id | string }}"
            - "{{ params.time }}"
            - >-
              {{ [[inputs.account, inputs.user, inputs.app_id, inputs.secret, params.time] | map('string') | sort | join]
                 | map(item | sha1 if inputs.digest == 'sha1' else item | sha256) | first }}
            - "{{ inputs.lcid }}"
  headers:
    inputs: { org: 0 }
    auth:
      sign:
        value: >-
          ('POST\n' ~ path | urlencode ~ '\n\nx-api-nonce:' ~ headers['x-api-nonce']
            ~ '\nx-api-timestamp:' ~ headers['x-api-timestamp'] ~ '\n')
          | hmac((inputs.app_id | split('_', 1))[1] | b64xor('0054f397c6234378b09ca7d3e5debce7'))
          | base64
        send:
          headers:
            X-Api-ClientID: "{{ (inputs.app_id | split('_'))[0] }}"
            X-Api-Auth-Version: "2.0"
            x-api-timestamp: "{{ timestamp_ms }}"
            x-api-nonce: "{{ timestamp_ms }}"
            x-api-signheaders: X-Api-TimeStamp,X-Api-Nonce
            X-Api-Signature: "{{ signature }}"
            X-Kd-Appkey: "{{ inputs.app_id }}"
            X-Kd-Appdata: "{{ [inputs.account, inputs.user, inputs.lcid, inputs.org] | join(',') | base64 }}"
            X-Kd-Signature: >-
              {{ (inputs.app_id ~ [inputs.account, inputs.user, inputs.lcid, inputs.org] | join(','))
                 | hmac(inputs.secret) | base64 }}

source:
  http:
    url: &url Kingdee.BOS.WebApi.ServicesStub.DynamicFormService.{{ inputs.api }}.common.kdsvc
    params: {}
    body: { parameters: ["{{ params | tojson }}"] }
    ok: &no_error >-
      Result.ResponseStatus.IsSuccess | default(record[0][0].Result is undefined)

sources:
  ExecuteBillQuery:
    http:
      needs: [form_id, fields, order]
      inputs: { page_size: 2000, filter: "", time_field: FModifyDate }
      # `params` are fields that must have these values, which are quoted here.
      body:
        parameters:
          - >-
            {{ { 'FormId': inputs.form_id,
                 'FieldKeys': (inputs.fields | values if inputs.fields is mapping else inputs.fields) | join(','),
                 'FilterString': ((['(' ~ inputs.filter ~ ')'] if inputs.filter else [])
                   + params | items | map(item.key ~ " = '" ~ item.value | replace("'", "''") ~ "'")
                   + ([inputs.time_field ~ " >= '" ~ window.start | datetime(zone=inputs.zone) ~ "'",
                       inputs.time_field ~ " <= '" ~ window.end | datetime(zone=inputs.zone) ~ "'"]
                      if window is defined else [])) | join(' and '),
                 'OrderString': inputs.order | list | join(','),
                 'StartRow': offset, 'Limit': inputs.page_size, 'TopRowCount': 0 } | tojson }}
      records: >-
        record | map(item | named(inputs.fields | keys if inputs.fields is mapping else inputs.fields))
        if record is list else fail('the reply is not a list of rows')
      paging: { by: offset }

target:
  http:
    url: *url
    needs: [form_id]
    inputs: { number_field: FBillNo, id_field: FID }
    params: {}
    body: { parameters: ["{{ inputs.form_id }}", "{{ record | combine(params) | tojson }}"] }
    # After an exception (4) or a database error (6), nothing says that the write had no effect.
    ok: >-
      fail('the outcome is not stated') if Result.ResponseStatus.MsgCode | default(0) in [4, 6]
      else Result.ResponseStatus.IsSuccess

targets:
  Save:
    http: &save
      body:
        parameters: ["{{ inputs.form_id }}", "{{ params | combine({'Model': record}) | tojson }}"]
      results: &rows
        accepted: Result.ResponseStatus.SuccessEntitys
        # An error in the request as a whole has DIndex 0 too, but is not about the first row.
        rejected: "[] if Result.ResponseStatus.MsgCode | default(0) in [3, 5, 8] else Result.ResponseStatus.Errors"
        index: DIndex
        message: Message
        duplicate: Message | matches('违反字段唯一性要求|编码唯一')
      confirm: &by_number
        # An update's number is there whether or not the update arrived.
        key: record[inputs.number_field] if record[inputs.id_field] | default(0) == 0 else ''
        found_key: Number
        request: &query
          url: Kingdee.BOS.WebApi.ServicesStub.DynamicFormService.ExecuteBillQuery.common.kdsvc
          params: { status: "" }
          body:
            parameters:
              - >-
                {{ { 'FormId': inputs.form_id,
                     'FieldKeys': inputs.id_field ~ ',' ~ inputs.number_field,
                     'FilterString': inputs.number_field ~ " in ('"
                       ~ keys | map(item | replace("'", "''")) | join("','") ~ "')" ~ params.status,
                     'OrderString': inputs.id_field, 'StartRow': 0, 'Limit': 2000, 'TopRowCount': 0 } | tojson }}
          ok: *no_error
          records: >-
            record | map(item | named(['Id', 'Number']))
            if record is list else fail('the reply is not a list of rows')
  BatchSave:
    http:
      <<: *save
      batch: 100
      # With BatchCount, DIndex restarts in each part and would name the wrong rows.
      body:
        parameters:
          - "{{ inputs.form_id }}"
          - "{{ params | without('BatchCount') | combine({'Model': records}) | tojson }}"
  Submit:
    http: &operate
      batch: 100
      body:
        parameters:
          - "{{ inputs.form_id }}"
          - "{{ params | combine({'Numbers': records | map(item[inputs.number_field] | string)}) | tojson }}"
      results:
        <<: *rows
        accepted: >-
          Result.ResponseStatus.SuccessEntitys
          | select(item.Number | string == records[item.DIndex][inputs.number_field] | string)
      confirm:
        <<: *by_number
        key: record[inputs.number_field]
        request: { <<: *query, params: { status: " and FDocumentStatus in ('B','C')" } }
  Audit:
    http:
      <<: *operate
      confirm:
        <<: *by_number
        key: record[inputs.number_field]
        request: { <<: *query, params: { status: " and FDocumentStatus in ('C')" } }
