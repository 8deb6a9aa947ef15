-- EXPORT and IMPORT.
CREATE TABLE t (n int COMMENT 'count') PARTITIONED BY (k string) CLUSTERED BY (n) SORTED BY (n) INTO 1 BUCKETS STORED AS ORC;
INSERT INTO t VALUES (1, 'a/b'), (2, 'c');
EXPORT TABLE t TO '${here}/dump';
--$ ls dump
--> _metadata
--> k=a%2Fb
--> k=c
EXPORT TABLE t TO '${here}/dump';
--! not an empty folder
IMPORT TABLE u PARTITION (k='c') FROM '${here}/dump';
IMPORT TABLE u FROM '${here}/dump';
--! 10118
IMPORT TABLE u PARTITION (k='a/b') FROM '${here}/dump';
SELECT * FROM u;
--> 1	a/b
--> 2	c
CREATE TABLE other (n string) PARTITIONED BY (k string);
IMPORT TABLE other FROM '${here}/dump';
--! 10120
-- An external import reads the dump in place, and leaves it when dropped.
IMPORT EXTERNAL TABLE e FROM '${here}/dump';
SELECT sum(n) FROM e;
--> 3
DROP TABLE e;
-- The locations that a dump records are not used, so dropping the copy spares the original.
DROP TABLE u;
SELECT sum(n) FROM t;
--> 3
--$ sed -i 's/\\"str\\":\\"t\\"/\\"str\\":\\"..\\"/' dump/_metadata
IMPORT FROM '${here}/dump';
--! dot
--$ echo '{"version":' > dump/_metadata
IMPORT FROM '${here}/dump';
--! _metadata
-- A transactional table travels as plain files.
CREATE TABLE a (n int) STORED AS ORC TBLPROPERTIES ('transactional'='true');
INSERT INTO a VALUES (5), (6);
EXPORT TABLE a TO '${here}/rows';
IMPORT TABLE b FROM '${here}/rows';
SELECT sum(n) FROM b;
--> 11
SHOW TBLPROPERTIES b('transactional');
--> transactional	true
