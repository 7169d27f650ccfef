# A time clock drops files such as inbox/acme.monday.csv, with the columns employee, time and device.
flow: clock-ins
schedule: 1m

source:
  file: { path: "inbox/{{ vars.tenant_name }}.*.csv" }
  id: employee ~ " " ~ time

map:
  employee_code: "{{ employee }}"
  at: "{{ time }}"
  device: "{{ device }}"

target:
  postgres: { url: "{{ secret.database_url }}", table: clock_ins }
