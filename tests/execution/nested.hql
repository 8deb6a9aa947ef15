-- An ARRAY of STRUCT in Parquet, from its files and from the cache.
CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(29999), ' ')) AS (i, blank)) numbered;
CREATE TABLE t STORED AS PARQUET AS
SELECT i, CASE WHEN i % 3 = 1 THEN array(named_struct('a', i, 's', 'x' || i % 10))
  WHEN i % 3 = 2 THEN array(named_struct('a', 1, 's', CAST(NULL AS STRING)), NULL) END AS items
FROM n;
SELECT count(*), sum(item.a), count(item.s) FROM t LATERAL VIEW OUTER explode(items) e AS item;
--> 40000	150005000	10000
SELECT count(*), sum(item.a), count(item.s) FROM t LATERAL VIEW OUTER explode(items) e AS item;
--> 40000	150005000	10000
EXPLAIN ANALYZE SELECT count(*), sum(item.a), count(item.s) FROM t LATERAL VIEW OUTER explode(items) e AS item;
--~ from the cache

-- Nested values outlive their batch as keys, and as the rows of a sort and of a join.
SELECT count(*), max(c) FROM (SELECT count(*) AS c FROM t GROUP BY items) g;
--> 10002	10000
SELECT items FROM t ORDER BY i DESC LIMIT 3;
--> [{"a":1,"s":null},null]
--> [{"a":29998,"s":"x8"}]
--> NULL
SELECT sum(b.items[0].a) FROM t a JOIN t b ON a.i = b.i + 3 WHERE size(a.items) = 1;
--> 149965002
