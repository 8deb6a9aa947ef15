CREATE TABLE t (n int) PARTITIONED BY (day int);
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
EXPLAIN SELECT sum(n) FROM t WHERE day > 2;
--~ Scan default.t
--~ partitions 1 of 3
EXPLAIN EXTENDED SELECT n FROM t WHERE day = 2;
--~ t/day=2/000000_0
EXPLAIN DEPENDENCY SELECT n FROM t WHERE day = 2;
--> {"input_tables":[{"tablename":"default@t","tabletype":"MANAGED_TABLE"}],"input_partitions":[{"partitionName":"default@t@day=2"}]}
EXPLAIN FORMATTED SELECT n FROM t;
--~ "estimatedRows"
EXPLAIN STAGES SELECT n + 1 FROM t;
--~ == Syntax tree ==
--~ == Cranelift IR ==
--~ iadd
EXPLAIN ANALYZE SELECT n FROM t;
--~ Planned in
EXPLAIN ANALYZE WITH c AS (SELECT n, count(*) AS k FROM t GROUP BY n) SELECT a.n FROM c a JOIN c b ON a.n <= b.n;
--~ actual 6
EXPLAIN DDL SELECT n FROM t;
--~ CREATE TABLE
EXPLAIN LOCKS SELECT n FROM t;
--! no table locks
-- EXPLAIN changes nothing.
EXPLAIN ANALYZE INSERT OVERWRITE TABLE t PARTITION (day=1) SELECT 9;
--~ default.t
EXPLAIN DROP TABLE t;
--~ DROP TABLE t
SELECT sum(n) FROM t;
--> 6
