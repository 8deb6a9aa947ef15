-- ORDER BY, its Hive relatives, and LIMIT.
CREATE TABLE t (a int, b string);
INSERT INTO t VALUES (2, 'x'), (NULL, 'y'), (1, 'z');
SELECT a FROM t ORDER BY a;
--> 1
--> 2
--> NULL
SELECT a FROM t ORDER BY 1 DESC;
--> NULL
--> 2
--> 1
SELECT b FROM t ORDER BY -a NULLS FIRST;
--> y
--> x
--> z
-- An alias hides a column of the same name.
SELECT -a AS a FROM t ORDER BY a + 1 LIMIT 2;
--> -2
--> -1
SELECT -a AS a FROM t ORDER BY t.a LIMIT 1, 1;
--> -2
SELECT DISTINCT a + 1 FROM t ORDER BY (a + 1) * -1 LIMIT 1;
--> 3
SELECT b FROM t DISTRIBUTE BY a SORT BY b DESC LIMIT 1;
--> z
SELECT DISTINCT b FROM t ORDER BY a;
--! must be selected
SELECT a FROM t ORDER BY 2;
--! [Error 10221]
SELECT a FROM t ORDER BY a SORT BY a;
--! [Error 10049]
SET hive.default.nulls.last=false;
SELECT a FROM t ORDER BY a LIMIT 1;
--> NULL
SET hive.mapred.mode=strict;
SELECT a FROM t ORDER BY a;
--! needs a LIMIT
SELECT a FROM t LIMIT 1, 1;
--! needs ORDER BY
SELECT * FROM t x, t y;
--! cartesian product
CREATE TABLE p (a int) PARTITIONED BY (day string);
SELECT * FROM p;
--! [Error 10056]
SELECT count(*) FROM (SELECT * FROM p) v WHERE day = 'monday';
--> 0
