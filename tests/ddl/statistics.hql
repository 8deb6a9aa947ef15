-- ANALYZE and UPDATE STATISTICS.
--$ printf '1\001ab\001true\n7\001\\N\001false\n7\001abcd\001true\n' > rows.txt
CREATE TABLE t (n int, s string, b boolean);
LOAD DATA LOCAL INPATH '${here}/rows.txt' INTO TABLE t;
ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS;
SHOW TBLPROPERTIES t('numRows');
--> numRows	3
DESCRIBE FORMATTED t n;
--~ max                 	7
--~ distinct_count      	2
DESCRIBE FORMATTED t s;
--~ num_nulls           	1
--~ max_col_len         	4
DESCRIBE FORMATTED t b;
--~ num_trues           	2
-- Statistics that were set by hand change no answer.
ALTER TABLE t UPDATE STATISTICS SET ('numRows'='99');
ALTER TABLE t UPDATE STATISTICS FOR COLUMN n SET ('highValue'='1000');
DESCRIBE FORMATTED t n;
--~ max                 	1000
SELECT count(*), max(n) FROM t;
--> 3	7
ALTER TABLE t UPDATE STATISTICS FOR COLUMN n SET ('numTrues'='1');
--! numTrues
CREATE TABLE p (n int) PARTITIONED BY (k int);
INSERT INTO p VALUES (1, 1), (5, 2), (9, NULL);
ANALYZE TABLE p COMPUTE STATISTICS FOR COLUMNS n;
DESCRIBE FORMATTED p PARTITION (k=2) n;
--~ min                 	5
DESCRIBE FORMATTED p n;
--~ min                 	1
--~ max                 	9
ANALYZE TABLE p PARTITION (k=3) COMPUTE STATISTICS;
--! 10006
