-- UNION, INTERSECT, EXCEPT, VALUES and common tables.
CREATE TABLE l (a int);
CREATE TABLE r (a bigint);
INSERT INTO l VALUES (1), (1), (1), (2), (NULL), (NULL);
INSERT INTO r VALUES (1), (1), (3), (NULL);
SELECT a FROM l UNION SELECT a FROM r ORDER BY a DESC NULLS LAST LIMIT 2;
--> 3
--> 2
SELECT a FROM l INTERSECT SELECT a FROM r;
--> 1
--> NULL
SELECT a FROM l INTERSECT ALL SELECT a FROM r;
--> 1
--> 1
--> NULL
SELECT a FROM l EXCEPT SELECT a FROM r;
--> 2
SELECT a FROM l EXCEPT ALL SELECT a FROM r EXCEPT ALL SELECT 2;
--> 1
--> NULL
SELECT 100 AS a, NULL AS b UNION ALL SELECT 2.5, 'x';
--> 100.0	NULL
--> 2.5	x
SELECT 1 UNION ALL SELECT 1, 2;
--! the first gives 1
SELECT 1 UNION ALL SELECT 'one';
--! cast one of them
SELECT col1, col2 FROM (VALUES (1, 'a'), (1 + 1, NULL), ((SELECT max(a) FROM r), upper('c'))) v;
--> 1	a
--> 2	NULL
--> 3	C
VALUES (1, 2), (3);
--! the first has 2
WITH later AS (SELECT n + 1 AS n FROM earlier), earlier (n) AS (SELECT 1), unread AS (SELECT nothing FROM nowhere)
SELECT x.n, y.n FROM later x, earlier y;
--> 2	1
WITH l AS (SELECT max(a) AS a FROM l) SELECT * FROM l x JOIN l y USING (a);
--> 2
SELECT a, (WITH same AS (SELECT l.a FROM l WHERE l.a = r.a) SELECT count(*) FROM same x, same y) FROM r WHERE a > 0;
--> 1	9
--> 1	9
--> 3	0
WITH loop AS (SELECT * FROM loop) SELECT * FROM loop;
--! cannot read itself
WITH c (x, y) AS (SELECT 1) SELECT * FROM c;
--! [Error 10425]
