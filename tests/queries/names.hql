-- Names: columns, aliases, stars and fields, and the errors for wrong ones.
CREATE TABLE t (a int, b string, s struct<x:int,y:string>);
CREATE TABLE u (a int, c string);
INSERT INTO t VALUES (1, 'one', named_struct('x', 10, 'y', 'ten')), (2, 'two', named_struct('x', 20, 'y', 'twenty'));
INSERT INTO u VALUES (2, 'deux'), (3, 'trois');
SELECT default.t.a, T.B, s.x, t.s.y FROM t WHERE a = 1;
--> 1	one	10	ten
SELECT u.*, b FROM t JOIN u ON t.a = u.a;
--> 2	deux	two
SELECT p, q FROM (SELECT a, b FROM t) v (p, q) WHERE p = 2;
--> 2	two
SELECT `_c1` FROM (SELECT a, a + 1 FROM t) v;
--> 2
--> 3
SELECT * FROM (SELECT a, a FROM u) v;
--> 2	2
--> 3	3
SELECT array(named_struct('x', 1), named_struct('x', 2)).x;
--> [1,2]
SELECT count(DISTINCT INPUT__FILE__NAME), min(BLOCK__OFFSET__INSIDE__FILE) FROM u;
--> 1	0
SELECT amont FROM (SELECT 1 AS amount) v;
--! did you mean amount?
SELECT a FROM t, u;
--! [Error 10007]
SELECT t.c FROM t;
--! [Error 10002]
SELECT v.* FROM t;
--! [Error 10009]
SELECT * FROM t, t;
--! [Error 10008]
SELECT a.x FROM t;
--! [Error 10042]
SELECT s.z FROM t;
--! no field named z
SELECT a[0] FROM t;
--! [Error 10033]
SELECT * FROM tt;
--! [Error 10001]
SELECT lenght(b) FROM t;
--! did you mean length?
--$ $SKEP --warehouse warehouse --hiveconf hive.cli.print.header=true -e 'SELECT *, c AS word, a + 1 FROM u WHERE a = 3'
--> u.a	u.c	word	_c2
--> 3	trois	trois	4
SET hive.autogen.columnalias.prefix.includefuncname=true;
SELECT count_u_a_0, max_concat_c_x_1 FROM (SELECT count(u.a), max(concat(c, ' x')) FROM u) v;
--> 2	trois x
SET hive.support.quoted.identifiers=none;
SELECT `(s|a)?+.+` FROM t WHERE a = 1;
--> one
SELECT `z.*` FROM t;
--! [Error 10002]
