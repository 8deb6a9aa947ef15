CREATE TABLE t (n int, s string);
PREPARE put FROM INSERT INTO t VALUES (?, ?);
EXECUTE put USING 1, 'one';
EXECUTE put USING 2, 'two';
PREPARE find FROM SELECT s FROM t WHERE n = ?;
EXECUTE find USING 2;
--> two
EXECUTE fund USING 2;
--! did you mean find
CREATE TEMPORARY MACRO twice(x int) x * 2;
SELECT twice(n) FROM t;
--> 2
--> 4
DROP TEMPORARY MACRO twice;
SELECT twice(1);
--! twice
