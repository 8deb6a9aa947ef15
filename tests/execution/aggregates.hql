-- Each way of grouping. A sum of products checks that every group has its own total.
CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(119999), ' ')) AS (i, blank)) numbered;
CREATE TABLE t STORED AS PARQUET AS
SELECT i, i DIV 3 AS run, if(i % 11 = 0, NULL, i % 7) AS few, i * 7919 % 5003 AS dense,
  CAST(i * 7919 % 100003 AS BIGINT) * 1000003 + i % 2 AS sparse, 'n' || i * 31 % 70001 AS name
FROM n;
SELECT count(i), count(run), count(few), count(dense), count(sparse), count(name) FROM t;
--> 120000	120000	109090	120000	120000	120000

SELECT few, count(*), sum(i), min(name), max(dense) FROM t GROUP BY few;
--> NULL	10910	654594545	n0	5002
--> 0	15584	935015074	n1	5002
--> 1	15584	934997919	n0	5002
--> 2	15585	935100774	n10	5002
--> 3	15585	935083641	n10001	5002
--> 4	15584	935066497	n10001	5002
--> 5	15584	935049342	n10000	5002
--> 6	15584	935032208	n1	5002
EXPLAIN ANALYZE SELECT few, count(*), sum(i), min(name), max(dense) FROM t GROUP BY few;
--~ Aggregate in an array
SELECT count(*), sum(dense * total) FROM (SELECT dense, sum(few) AS total FROM t GROUP BY dense) g;
--> 5003	818528364
SELECT count(*), count(total), sum(run * total) FROM (SELECT run, sum(few) AS total FROM t GROUP BY run) g;
--> 40000	40000	6545276355
EXPLAIN ANALYZE SELECT count(*), count(total), sum(run * total) FROM (SELECT run, sum(few) AS total FROM t GROUP BY run) g;
--~ Aggregate runs of a sorted key
SELECT count(*), sum(run * c) FROM (SELECT run, dense % 2, count(few) AS c FROM t GROUP BY run, dense % 2) g;
--> 80000	2181745455
EXPLAIN ANALYZE SELECT count(*), sum(run * c) FROM (SELECT run, dense % 2, count(few) AS c FROM t GROUP BY run, dense % 2) g;
--~ Aggregate each morsel in a hash table

-- So few keys repeat that each worker empties its table, and the merge meets a key more than once.
SELECT count(*), sum(sparse % 1000 * c), sum(low) FROM (SELECT sparse, count(*) AS c, min(i) AS low FROM t GROUP BY sparse) g;
--> 120000	59938686	7199940000
EXPLAIN ANALYZE SELECT count(*), sum(sparse % 1000 * c), sum(low) FROM (SELECT sparse, count(*) AS c, min(i) AS low FROM t GROUP BY sparse) g;
--~ Aggregate in a hash table
SELECT count(*), sum(c * length(k)), min(top) FROM (
  SELECT name || i % 2 AS k, count(*) AS c, max(name || i) AS top FROM t GROUP BY name || i % 2) g;
--> 120000	820650	n00

SELECT count(DISTINCT name), count(DISTINCT few), sum(DISTINCT dense), count(*) FILTER (WHERE few > 3) FROM t;
--> 70001	7	12512503	46752
SELECT count(*), sum(c), count(few), count(run) FROM (SELECT run, few, count(*) AS c FROM t GROUP BY ROLLUP (run, few)) g;
--> 160001	360000	109090	160000

-- Branches with different ranges and dictionaries feed one table.
SELECT count(*), sum(k), max(s) FROM (
  SELECT k, max(s) AS s FROM (SELECT dense AS k, name AS s FROM t UNION ALL SELECT -few, 'z' FROM t
    UNION ALL SELECT NULL, NULL FROM t) u GROUP BY k) g;
--> 5010	12512482	z

SELECT count(*), sum(i), min(name) FROM t WHERE i < 0;
--> 0	NULL	NULL
SELECT size(collect_list(name)), size(collect_set(few)), percentile(i, 0.5) FROM t;
--> 120000	7	59999.5
