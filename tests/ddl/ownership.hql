-- A statement deletes only what it owns.
CREATE TABLE t (n int);
INSERT INTO t VALUES (1);
CREATE TABLE above (n int) LOCATION '${here}/warehouse';
DROP TABLE above;
--! refusing
TRUNCATE TABLE above;
--! refusing
ALTER TABLE above SET TBLPROPERTIES ('EXTERNAL'='TRUE');
DROP TABLE above;
CREATE TABLE twin (n int) LOCATION '${here}/warehouse/t';
DROP TABLE twin;
--! default.t
ALTER TABLE twin SET TBLPROPERTIES ('EXTERNAL'='TRUE');
TRUNCATE TABLE twin;
--! 10146
DROP TABLE twin;
SELECT * FROM t;
--> 1
-- No value leads out of its table's folder.
CREATE TABLE p (n int) PARTITIONED BY (k string);
ALTER TABLE p ADD PARTITION (k='../t');
ALTER TABLE p DROP PARTITION (k='../t');
SELECT * FROM t;
--> 1
-- Two partitions share a folder: it goes with the second.
INSERT INTO p VALUES (2, 'a');
ALTER TABLE p ADD PARTITION (k='b') LOCATION 'k=a';
ALTER TABLE p DROP PARTITION (k='a');
SELECT * FROM p;
--> 2	b
-- Nor does a table take another's partition along.
CREATE TABLE outer_table (n int) LOCATION '${here}/outer';
ALTER TABLE p ADD PARTITION (k='c') LOCATION '${here}/outer/inner';
INSERT INTO p VALUES (3, 'c');
DROP TABLE outer_table;
--! default.p
CREATE EXTERNAL TABLE purged (n int) LOCATION '${here}/purged' TBLPROPERTIES ('external.table.purge'='true');
INSERT INTO purged VALUES (1);
DROP TABLE purged;
--$ test -e purged || echo gone
--> gone
