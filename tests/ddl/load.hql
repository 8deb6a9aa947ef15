-- LOAD DATA: copying, moving, checking the format, and routing rows.
--$ mkdir in && printf '1,a\n2,b\n' > in/one.csv && printf '3,a\n' > in/two.csv && touch in/_SUCCESS
CREATE TABLE t (n int, k string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
LOAD DATA LOCAL INPATH '${here}/in' INTO TABLE t;
LOAD DATA LOCAL INPATH '${here}/in/o*.csv' INTO TABLE t;
--$ ls warehouse/t
--> one.csv
--> one_copy_1.csv
--> two.csv
LOAD DATA INPATH '${here}/warehouse/t/two.csv' OVERWRITE INTO TABLE t;
SELECT * FROM t;
--> 3	a
LOAD DATA LOCAL INPATH '${here}/nothing' INTO TABLE t;
--! 10027
CREATE TABLE o (n int) STORED AS ORC;
LOAD DATA LOCAL INPATH '${here}/in/one.csv' INTO TABLE o;
--! one.csv
-- With no PARTITION clause, the last fields say where each row goes.
CREATE TABLE p (n int) PARTITIONED BY (k string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
LOAD DATA LOCAL INPATH '${here}/in' INTO TABLE p;
LOAD DATA INPATH '${here}/in/two.csv' OVERWRITE INTO TABLE p PARTITION (k='b');
SELECT * FROM p;
--> 1	a
--> 3	a
--> 3	b
--$ ls in
--> _SUCCESS
--> one.csv
CREATE TABLE b (n int, k string) CLUSTERED BY (n) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' TBLPROPERTIES ('bucketing_version'='1');
LOAD DATA LOCAL INPATH '${here}/in/one.csv' INTO TABLE b;
--$ cat warehouse/b/000001_0
--> 1,a
SHOW TABLES;
--> b
--> o
--> p
--> t
-- TRUNCATE and CONCATENATE.
TRUNCATE TABLE p PARTITION (k='a');
SELECT * FROM p;
--> 3	b
INSERT INTO o VALUES (1);
INSERT INTO o VALUES (2);
ALTER TABLE o CONCATENATE;
--$ ls warehouse/o | wc -l
--> 1
SELECT sum(n) FROM o;
--> 3
CREATE TABLE r STORED AS RCFILE AS SELECT * FROM t;
TRUNCATE TABLE r COLUMNS (k);
SELECT * FROM r;
--> 3	NULL
-- A transactional table takes the rows, and the file goes as it would for any other table.
CREATE TABLE mm (n int, k string) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' TBLPROPERTIES ('transactional'='true', 'transactional_properties'='insert_only');
LOAD DATA INPATH '${here}/in/one.csv' INTO TABLE mm;
SELECT sum(n) FROM mm;
--> 3
--$ ls in
--> _SUCCESS
