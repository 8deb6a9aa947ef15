-- ORC converts a column of an older type in its own way, which is not always CAST's.
CREATE EXTERNAL TABLE old (a decimal(10,4), b float, c string, d binary, e bigint) STORED AS ORC LOCATION '${here}/t';
INSERT INTO old VALUES (1.5, 0.1, '12.7', 'ab', 60), (2, 2, '12', '', -1);
CREATE EXTERNAL TABLE new (a string, b string, c int, d string, e timestamp) STORED AS ORC LOCATION '${here}/t';
SELECT * FROM new;
--> 1.5	0.10000000149011612	NULL	61 62	1970-01-01 00:01:00
--> 2	2.0	12		1969-12-31 23:59:59
