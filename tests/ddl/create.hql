-- CREATE TABLE's checks, LIKE, and temporary tables.
CREATE TABLE t (a int, a string);
--! 10036
CREATE TABLE t (a int) PARTITIONED BY (a string);
--! 10035
CREATE TABLE t (a int) PARTITIONED BY (p array<int>);
--! 10126
CREATE TABLE t (a int) CLUSTERED BY (b) INTO 2 BUCKETS;
--! 10002
CREATE TABLE t (a struct<x:int, X:int>);
--! 10423
CREATE TABLE t (a int) STORED AS carbon;
--! CARBON
CREATE TABLE t (a int) ROW FORMAT SERDE 'com.example.Unknown';
--! com.example.Unknown
CREATE TABLE t (a int) TBLPROPERTIES ('transactional'='true');
--! ORC
CREATE TABLE `a/b` (a int);
--$ ls warehouse
--> a%2Fb
CREATE TABLE t (a int COMMENT 'first', b string) PARTITIONED BY (p date) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
CREATE TABLE t (a int);
--! 10073
CREATE TABLE IF NOT EXISTS t (other int);
CREATE TABLE u LIKE t;
INSERT INTO u VALUES (1, 'x', '2026-01-02');
--$ cat warehouse/u/p=2026-01-02/*
--> 1|x
CREATE TABLE columnar STORED AS PARQUET AS SELECT 1L AS id, array('a') AS tags;
CREATE TABLE inferred LIKE FILE PARQUET '${here}/warehouse/columnar';
SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'inferred';
--> id	bigint
--> tags	array<string>
-- A temporary table hides a stored one until it is dropped, and no other process sees it.
CREATE TEMPORARY TABLE u (n int) PARTITIONED BY (k int);
INSERT INTO u VALUES (7, 8);
SELECT * FROM u;
--> 7	8
--$ $SKEP --warehouse warehouse -e 'SELECT * FROM u'
--> 1	x	2026-01-02
DROP TABLE u;
SELECT * FROM u;
--> 1	x	2026-01-02
-- A virtual column's name cannot be declared, but a query may supply it.
CREATE TABLE v (grouping__id int);
--! 10328
CREATE TABLE v AS SELECT a, grouping__id FROM u GROUP BY ROLLUP (a);
CREATE TABLE schema_given STORED AS AVRO TBLPROPERTIES ('avro.schema.literal'='{"type":"record","name":"r","fields":[{"name":"N","type":"long","doc":"a count"}]}');
SELECT column_name, data_type, remarks FROM information_schema.columns WHERE table_name = 'schema_given';
--> n	bigint	a count
ALTER TABLE schema_given ADD COLUMNS (more int);
--! Avro schema
