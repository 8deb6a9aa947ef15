-- Each coding of a sort key. A sum of each row's number times its position checks the whole order.
CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(49999), ' ')) AS (i, blank)) numbered;
CREATE TABLE t STORED AS PARQUET AS
SELECT i, if(i % 11 = 0, NULL, i * 7919 % 101 - 50) AS small, if(i % 13 = 0, NULL, (i * 31 % 999 - 500) / 4) AS ratio,
  if(i % 17 = 0, NULL, CAST(i * 17 % 4001 - 2000 AS DECIMAL(19,0)) * 1000000000000000.5) AS wide,
  if(i % 19 = 0, NULL, 'n' || i * 7 % 30011) AS name
FROM n;
SELECT count(i), count(small), count(ratio), count(wide), count(name) FROM t;
--> 50000	45454	46153	47058	47368

SELECT sum(CAST(i AS BIGINT) * p) FROM (SELECT i, row_number() OVER (ORDER BY small DESC NULLS LAST, i) AS p FROM t) s;
--> 31419481399540
SELECT sum(CAST(i AS BIGINT) * p) FROM (SELECT i, row_number() OVER (ORDER BY ratio NULLS FIRST, i DESC) AS p FROM t) s;
--> 31180839490255
SELECT sum(CAST(i AS BIGINT) * p) FROM (SELECT i, row_number() OVER (ORDER BY wide DESC, ratio, name, i) AS p FROM t) s;
--> 31239772755123
SELECT sum(CAST(i AS BIGINT) * p) FROM (SELECT i, row_number() OVER (ORDER BY name || small, i) AS p FROM t) s;
--> 31291209289605
SELECT sum(CAST(i AS BIGINT) * p) FROM (
  SELECT i, row_number() OVER (ORDER BY 'shared ' || small || ' and more than a prefix holds ' || name DESC, i) AS p FROM t) s;
--> 31451647222461

-- A limit keeps only the first rows, and the kernel drops those past the cutoff.
SELECT i, small FROM t ORDER BY small, i DESC LIMIT 3;
--> 49894	-50
--> 49793	-50
--> 49692	-50
SELECT i, small FROM t ORDER BY small DESC, i DESC LIMIT 3;
--> 49995	NULL
--> 49984	NULL
--> 49973	NULL
SELECT i, ratio FROM t ORDER BY ratio DESC NULLS LAST, i DESC LIMIT 3;
--> 49241	124.5
--> 48242	124.5
--> 47243	124.5
SELECT i, wide FROM t ORDER BY wide, i DESC LIMIT 2 OFFSET 20;
--> 11297	-1999000000000000999.5
--> 7296	-1999000000000000999.5
SELECT i, name FROM t ORDER BY name DESC NULLS LAST, i LIMIT 3;
--> 10003	n9999
--> 27152	n9998
--> 14290	n9997
SELECT count(*), sum(i) FROM (SELECT i FROM t ORDER BY ratio, i LIMIT 47000) first;
--> 47000	1158461500
