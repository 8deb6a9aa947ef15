-- INSERT OVERWRITE DIRECTORY replaces a folder's files, unless they are not its to delete.
CREATE TABLE t (n int, tags array<string>);
INSERT INTO t SELECT 1, array('a', 'b');
--$ mkdir out && echo old > out/stale
INSERT OVERWRITE LOCAL DIRECTORY '${here}/out' ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' COLLECTION ITEMS TERMINATED BY '|'
SELECT * FROM t;
--$ cat out/*
--> 1,a|b
INSERT OVERWRITE DIRECTORY '${here}/out' STORED AS PARQUET SELECT n + 1 AS m FROM t;
SELECT * FROM '${here}/out';
--> 2
INSERT OVERWRITE DIRECTORY '${here}' SELECT 1;
--! the warehouse
INSERT OVERWRITE DIRECTORY '${here}/warehouse/t' SELECT 1;
--! default.t
SELECT n FROM t;
--> 1
