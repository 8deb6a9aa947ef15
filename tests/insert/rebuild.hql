-- REBUILD reads only the new files where it can, and always gives the whole query's rows.
CREATE TABLE t (n int, g string);
INSERT INTO t VALUES (1, 'x'), (2, 'y');
CREATE MATERIALIZED VIEW rows_over_one AS SELECT n FROM t WHERE n > 1;
CREATE MATERIALIZED VIEW totals PARTITIONED ON (g) AS SELECT g, sum(n) AS total, count(*) AS k, max(n) AS most FROM t GROUP BY g;
CREATE MATERIALIZED VIEW means AS SELECT g, avg(n) AS mean FROM t GROUP BY g;
CREATE MATERIALIZED VIEW pairs AS SELECT count(*) AS k FROM t a JOIN t b ON a.g = b.g;
INSERT INTO t VALUES (3, 'x'), (4, 'z');
EXPLAIN RULES SELECT g, sum(n) FROM t GROUP BY g;
--~ default.totals is not used: it is stale
ALTER MATERIALIZED VIEW rows_over_one REBUILD;
ALTER MATERIALIZED VIEW rows_over_one REBUILD;
SELECT n, input__file__name LIKE '%copy_1' FROM rows_over_one;
--> 2	false
--> 3	true
--> 4	true
ALTER MATERIALIZED VIEW totals REBUILD;
SELECT g, total, k, most FROM totals;
--> x	4	2	3
--> y	2	1	2
--> z	4	1	4
ALTER MATERIALIZED VIEW means REBUILD;
SELECT mean FROM means WHERE g = 'x';
--> 2.0
ALTER MATERIALIZED VIEW pairs REBUILD;
SELECT k FROM pairs;
--> 6
INSERT OVERWRITE TABLE t VALUES (5, 'y');
ALTER MATERIALIZED VIEW totals REBUILD;
SHOW PARTITIONS totals;
--> g=y
-- A view whose own files are gone does not answer for its table.
--$ rm warehouse/totals/g=y/*
SELECT g, sum(n) FROM t GROUP BY g;
--> y	5
