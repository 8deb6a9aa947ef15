-- Hash tables that outgrow the processor's cache, whose entries are fetched ahead.
CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(259999), ' ')) AS (i, blank)) numbered;
CREATE TABLE t STORED AS PARQUET AS
SELECT i, if(i % 50 = 0, NULL, CAST(i * 7919 % 130003 AS BIGINT) * 1000000007 + i % 7 DIV 6) AS k FROM n;
SELECT count(*), sum(c * c), sum(low) FROM (SELECT k, count(*) AS c, min(i) AS low FROM t GROUP BY k) g;
--> 165659	27473084	15741194866
SELECT count(*), count(b.i), sum(CAST(a.i % 97 AS BIGINT) * b.i) FROM t a LEFT JOIN t b ON a.k = b.k;
--> 438284	433084	2702327290206
SELECT count(*), count(a.i), count(b.i) FROM t a FULL JOIN t b ON a.k = b.k AND a.i % 3 = b.i % 2;
--> 375636	260000	260000

-- Rows keep their order across workers.
SELECT i FROM t LIMIT 2 OFFSET 200000;
--> 200000
--> 200001
SELECT count(*) FROM (SELECT a.i FROM t a CROSS JOIN t b LIMIT 5000) first;
--> 5000

-- Keys that differ in their high word alone, and NOT IN over two columns, are hashed like any others.
SELECT count(*) FROM n a JOIN n b ON a.i * 18446744073709551616BD = b.i * 18446744073709551616BD;
--> 260000
SELECT count(*) FROM n WHERE (i % 3, i) NOT IN (SELECT i % 3, i + 3 FROM n);
--> 3

-- A table of over a million rows is filled a partition at a time.
WITH w AS (SELECT i, k * 5 + copy AS k FROM t LATERAL VIEW explode(array(0, 1, 2, 3, 4)) c AS copy)
SELECT count(*), count(b.i), sum(CAST(a.i % 97 AS BIGINT) * b.i) FROM w a LEFT JOIN w b ON a.k = b.k;
--> 2191420	2165420	13511636451030

-- The key of a large table, or of the groups, comes from an earlier join.
CREATE TABLE steps STORED AS ORC AS SELECT i AS low, i * 3 AS step FROM n WHERE i < 1000 AND i % 10 > 0;
CREATE TABLE pairs STORED AS ORC AS SELECT i, i % 1000 AS low, i % 1000 * 3 + i % 7 DIV 6 AS step, k FROM t;
SELECT count(*), count(b.i), sum(b.i)
FROM pairs a LEFT JOIN steps s ON a.low = s.low LEFT JOIN pairs b ON a.k = b.k AND s.step = b.step;
--> 260000	200572	26074285721
SELECT count(*), sum(c * c), sum(step)
FROM (SELECT a.k, s.step, count(*) AS c FROM pairs a LEFT JOIN steps s ON a.low = s.low GROUP BY a.k, s.step) g;
--> 254801	27294800	351000000

-- Sums are taken before this join, and the one for key 1 overflows.
CREATE TABLE amounts STORED AS ORC AS
SELECT CAST(i % 4 AS INT) AS k, CAST(if(i IN (1, 5), 9e37BD, 1) AS DECIMAL(38,0)) AS v FROM n;
CREATE TABLE owners STORED AS ORC AS SELECT i AS k, if(i < 2, 'low', 'high') AS name FROM n WHERE i < 4;
SELECT name, sum(v) FROM amounts a JOIN owners o ON a.k = o.k GROUP BY name;
--> high	130000
--> low	NULL
