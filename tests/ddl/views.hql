-- Views: replacing, partitions, and what they may read.
CREATE TABLE t (a int, p string);
INSERT INTO t VALUES (1, 'x');
CREATE VIEW v (n COMMENT 'a number', p) PARTITIONED ON (p) AS SELECT * FROM t;
ALTER VIEW v ADD PARTITION (p='x');
SHOW PARTITIONS v;
--> p=x
CREATE OR REPLACE VIEW v AS SELECT a FROM t;
--! 10217
ALTER VIEW v DROP PARTITION (p='x');
ALTER VIEW v AS SELECT a + 1 AS n FROM t;
CREATE VIEW w AS SELECT * FROM v;
ALTER VIEW v AS SELECT * FROM w;
--! itself
ALTER TABLE t ADD COLUMNS (later int);
SELECT * FROM w;
--> 2
CREATE TEMPORARY TABLE scratch (a int);
CREATE VIEW lasting AS SELECT * FROM scratch;
--! temporary
CREATE TEMPORARY VIEW passing AS SELECT * FROM scratch;
SHOW VIEWS;
--> passing
--> v
--> w
DROP TABLE v;
--! DROP VIEW
ALTER TABLE v RENAME TO u;
--! 10131
CREATE OR REPLACE VIEW t AS SELECT 1;
--! 10218
