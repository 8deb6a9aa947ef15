-- The same rows come back from every format.
CREATE TABLE source (id int, price decimal(9,2), code char(3), day date, at timestamp, tags array<string>, m map<string,int>);
INSERT INTO source SELECT 1, -12.5, 'é', DATE '1500-03-01', TIMESTAMP '2021-03-14 02:30:00.125', array('a', NULL), map('k', 1);
INSERT INTO source (id) VALUES (2);
CREATE TABLE p STORED AS PARQUET AS SELECT * FROM source;
CREATE TABLE a STORED AS AVRO AS SELECT * FROM p;
CREATE TABLE j STORED AS JSONFILE AS SELECT * FROM a;
SET hive.exec.compress.output=true;
CREATE TABLE r STORED AS RCFILE AS SELECT * FROM j;
CREATE TABLE s STORED AS SEQUENCEFILE AS SELECT * FROM r;
SET mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec;
CREATE TABLE t AS SELECT * FROM s;
--$ gzip -t warehouse/t/*.gz
SELECT * FROM t ORDER BY id;
--> 1	-12.50	é  	1500-03-01	2021-03-14 02:30:00.125	["a",null]	{"k":1}
--> 2	NULL	NULL	NULL	NULL	NULL	NULL
-- A file of another format is refused, by LOAD and by a scan.
--$ mkdir wrong && echo hello > wrong/text
LOAD DATA LOCAL INPATH '${here}/wrong/text' INTO TABLE p;
--! is in the text format
CREATE EXTERNAL TABLE wrong (id int) STORED AS PARQUET LOCATION '${here}/wrong';
SELECT * FROM wrong;
--! not a Parquet file
