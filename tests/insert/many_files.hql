-- A scan of many files opens each as it comes to it, and a join's other side can rule it out.
CREATE TABLE t (n int) PARTITIONED BY (p int) STORED AS PARQUET;
INSERT INTO t SELECT pos, pos % 100 FROM (SELECT posexplode(split(space(999), ' ')) AS (pos, blank)) numbers;
SET skep.cache.enabled=false;
SELECT count(*), sum(n), count(DISTINCT p) FROM t;
--> 1000	499500	100
CREATE TABLE wanted AS SELECT explode(array(41, 42)) AS p;
--$ echo broken > warehouse/t/p=77/000000_0
SELECT count(*), sum(n) FROM t JOIN wanted ON t.p = wanted.p;
--> 20	9830
SELECT sum(n) FROM t;
--! p=77/000000_0
