-- USING, UNIQUEJOIN, lateral views, samples, views, and the scoping of subqueries.
CREATE TABLE l (x string, k int);
CREATE TABLE r (k int, tags array<string>);
INSERT INTO l VALUES ('a', 1), ('b', 2);
INSERT INTO r VALUES (2, array('p', 'q')), (3, NULL);
SELECT * FROM l FULL JOIN r USING (k);
--> 1	a	NULL
--> 2	b	["p","q"]
--> 3	NULL	NULL
SELECT k, l.k FROM l NATURAL RIGHT JOIN r;
--> 2	2
--> 3	NULL
SELECT k FROM l LEFT SEMI JOIN r ON l.k = r.k;
--> 2
SELECT tags FROM l LEFT SEMI JOIN r ON l.k = r.k;
--! [Error 10004]
FROM UNIQUEJOIN PRESERVE l a (a.k), r b (b.k) SELECT a.k, b.k;
--> 1	NULL
--> 2	2
SELECT k, n, tag FROM r LATERAL VIEW OUTER posexplode(tags) v AS n, tag;
--> 2	0	p
--> 2	1	q
--> 3	NULL	NULL
SELECT explode(tags) AS tag FROM r ORDER BY tag DESC;
--> q
--> p
SELECT explode(tags), k FROM r;
--! [Error 10075]
SELECT k, explode(tags) FROM r;
--! [Error 10081]
SELECT explode(tags) AS (one, other) FROM r;
--! [Error 10083]
SELECT get_sql_schema('SELECT *, k / 2 AS half FROM r');
--> r.k	int
--> r.tags	array<string>
--> half	double
SELECT count(*) FROM l TABLESAMPLE (1 ROWS);
--> 1
SELECT x FROM l TABLESAMPLE (BUCKET 1 OUT OF 2 ON k) UNION ALL SELECT x FROM l TABLESAMPLE (BUCKET 2 OUT OF 2 ON k);
--> a
--> b
SELECT * FROM l TABLESAMPLE (BUCKET 1 OUT OF 2);
--! [Error 10060]
-- An aggregate of the outer query's columns belongs to the outer query.
SELECT x FROM l GROUP BY x HAVING EXISTS (SELECT 1 FROM r WHERE r.k = max(l.k));
--> b
SELECT x FROM l WHERE (SELECT min(r.k) FROM r WHERE r.k > l.k) BETWEEN 3 AND 4;
--> b
SELECT (SELECT max(r.k) FROM r WHERE r.k = l.k) FROM l GROUP BY x;
--! [Error 10025]
SELECT * FROM l WHERE k IN (SELECT * FROM r);
--! [Error 10250]
-- A view keeps its meaning in another database, and after its table grows.
CREATE VIEW v AS SELECT * FROM l WHERE k > 1;
ALTER TABLE l ADD COLUMNS (extra int);
CREATE DATABASE other;
USE other;
WITH l AS (SELECT 0) SELECT * FROM default.v;
--> b	2
