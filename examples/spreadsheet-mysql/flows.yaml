# A price list, as someone keeps it in Excel, fills the table of schema.sql. Each run sends only the
# rows that have changed.
flow: prices
schedule: 1m
source:
  file: { path: prices.xlsx, sheet: Prices }
  id: Code
  on_missing: delete
map:
  code: "{{ Code }}"
  name: "{{ Name | trim }}"
  price: "{{ Price | round(2) }}"
  valid_from: "{{ record['Valid from'] | date }}"
  on_sale: true
target:
  mysql: { connection: shop, table: products, key: code }
# A product that is struck from the list keeps its row.
delete:
  map: { code: "{{ Code }}", on_sale: false }
  mysql: { connection: shop, table: products, key: code, action: update }
