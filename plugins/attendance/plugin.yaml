plugin: attendance
description: Clock-ins, read from the files that a time clock exports.
requires: [directory]
migrations: [001_tables.sql]
flows: [clock-ins.yaml]
env: { ATTENDANCE: "on" }
