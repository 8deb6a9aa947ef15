-- Subqueries as joins: null logic, empty groups, and correlation at any depth.
SET skep.optimizer.verify=true;
CREATE TABLE t (a int, b int);
INSERT INTO t VALUES (1, 1), (2, 1), (3, 2), (NULL, 3);
CREATE TABLE u (x int, y int);
INSERT INTO u VALUES (1, 1), (5, 1), (NULL, 2);
-- IN is NULL when nothing matches and a NULL takes part, and false when there are no rows.
SELECT a, a IN (SELECT x FROM u), a IN (SELECT x FROM u WHERE y = 1), a IN (SELECT x FROM u WHERE y = b) FROM t;
--> 1	true	true	true
--> 2	NULL	false	false
--> 3	NULL	false	NULL
--> NULL	NULL	NULL	false
SELECT count(*) FROM t WHERE a NOT IN (SELECT x FROM u);
--> 0
SELECT a FROM t WHERE a NOT IN (SELECT x FROM u WHERE y = 1);
--> 2
--> 3
SELECT count(*) FROM t WHERE a NOT IN (SELECT x FROM u WHERE y = 9);
--> 4
SELECT a FROM t WHERE a NOT IN (SELECT x FROM u WHERE y = b);
--> 2
--> NULL
SELECT a, a > ANY (SELECT x FROM u), a <= ALL (SELECT x FROM u WHERE y = 1) FROM t;
--> 1	NULL	true
--> 2	true	false
--> 3	true	false
--> NULL	NULL	NULL
-- Over several columns, a NULL counts only where the other columns agree.
SELECT a, (a, b) IN (SELECT x, y FROM u), (a, b - 2) IN (SELECT x, y FROM u) FROM t;
--> 1	true	false
--> 2	false	false
--> 3	NULL	false
--> NULL	false	NULL
SELECT a FROM t WHERE (a, b) NOT IN (SELECT x, y FROM u);
--> 2
--> NULL
SELECT count(*) FROM t WHERE (a, b - 2) NOT IN (SELECT x, y FROM u);
--> 3
EXPLAIN SELECT a FROM t WHERE (a, b) NOT IN (SELECT x, y FROM u);
--~ nti join on
-- An aggregate of no rows still has a value.
SELECT b, (SELECT count(*) + 1 FROM u WHERE y = b), (SELECT size(collect_list(x)) FROM u WHERE y = b) FROM t WHERE b > 1;
--> 2	2	0
--> 3	1	0
SELECT b FROM t WHERE (SELECT count(*) FROM u WHERE y = b) = 0;
--> 3
SELECT b FROM t WHERE NOT EXISTS (SELECT count(*) FROM u WHERE y = b HAVING count(*) < 2);
--> 1
--> 1
SELECT a, (SELECT count(*) FROM u WHERE x > a) FROM t;
--> 1	1
--> 2	1
--> 3	1
--> NULL	0
-- A constant is NULL too when its subquery has no row.
SELECT b, (SELECT 7 FROM u WHERE y = b AND x IS NULL) FROM t WHERE b > 1;
--> 2	7
--> 3	NULL
SELECT (SELECT x FROM u WHERE y = b) FROM t;
--! more than one row
SELECT b, (SELECT x FROM u WHERE y = b) FROM t WHERE b > 1;
--> 2	NULL
--> 3	NULL
-- LIMIT and UNION apply for each outer row.
SELECT a, (SELECT x FROM u WHERE x >= a ORDER BY x LIMIT 1) FROM t;
--> 1	1
--> 2	5
--> 3	5
--> NULL	NULL
SELECT a FROM t WHERE 5 IN (SELECT x FROM u WHERE y = b UNION ALL SELECT a + 2);
--> 1
--> 2
--> 3
-- The innermost query reads the outermost.
SELECT a FROM t WHERE EXISTS (SELECT 1 FROM u WHERE y = b AND NOT EXISTS (SELECT 1 FROM u v WHERE v.x = t.a AND v.y = u.y));
--> 2
--> 3
-- The condition of an outer join reads both sides through a subquery.
SELECT a, x FROM t LEFT JOIN u ON b = y AND EXISTS (SELECT 1 FROM t s WHERE s.a = t.a + u.x);
--> 1	1
--> 2	1
--> 3	NULL
--> NULL	NULL
