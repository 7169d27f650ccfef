CREATE VIEW late_arrivals AS
SELECT e.code, e.name, s.starts_at, min(c.at) - s.starts_at AS late_by
FROM shifts s
JOIN employees e ON e.id = s.employee_id
JOIN clock_ins c ON c.employee_code = e.code AND c.at BETWEEN s.starts_at - interval '2 hours' AND s.ends_at
GROUP BY e.id, s.starts_at
HAVING min(c.at) > s.starts_at;
