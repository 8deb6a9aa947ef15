-- Results that a careless rewrite would change.
SET skep.optimizer.verify=true;
CREATE TABLE t (a int, b int, c int);
INSERT INTO t VALUES (1, 1, 1), (1, 2, 1), (2, 2, NULL), (NULL, 2, 4);
SELECT count(DISTINCT a), sum(DISTINCT b), count(*), size(collect_list(c)), count(DISTINCT a) FILTER (WHERE b = 1) FROM t;
--> 2	3	4	3	1
SELECT count(DISTINCT a), count(DISTINCT b), count(*), size(collect_list(c)), count(DISTINCT 1) FROM t WHERE b > 5;
--> 0	0	0	0	0
SELECT count(DISTINCT 1) FROM t WHERE b > 5;
--> 0
SELECT b, count(DISTINCT a), sum(c) FROM t GROUP BY b;
--> 1	1	1
--> 2	2	5
-- A constant that fails is left for the rows that reach it.
SELECT count(CASE WHEN b > 5 THEN assert_true(1 > 2) END) FROM t;
--> 0
SELECT CASE WHEN b = 2 THEN assert_true(1 > 2) END FROM t;
--! assert
SELECT sum(if(a < 1.5, 1, 0)), sum(if(a >= 1.5, 1, 0)), sum(if(a = 1.5, 1, 0)), sum(if(a < 3000000000, 1, 0)) FROM t;
--> 2	1	0	3
SELECT count(*) FROM t HAVING 1 = 0;
SELECT a, count(*) FROM t GROUP BY ROLLUP (a) HAVING a IS NULL;
--> NULL	1
--> NULL	4
SET skep.optimizer.disabled=top_m;
--! top_m
