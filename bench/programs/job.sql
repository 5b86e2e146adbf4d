CREATE TABLE item(id INTEGER PRIMARY KEY, kind INTEGER, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
INSERT INTO item SELECT i, i * 7919 % 1000, printf('%x-%.*c', i * 104729 % 1000003, i % 80, 'x') FROM n;
CREATE INDEX item_name ON item(name);
SELECT count(*), sum(length(names))
FROM (SELECT group_concat(upper(name) || id) AS names FROM item GROUP BY kind);
