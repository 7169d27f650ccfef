plugin: shifts
description: A rota of shifts, and who came late to one.
requires: [attendance]
migrations: [001_tables.sql, 002_late_arrivals.sql]
env: { SHIFTS: "on" }
