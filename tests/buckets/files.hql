-- Each bucket has a file of its own, in the table's order.
CREATE TABLE t (k int) CLUSTERED BY (k) SORTED BY (k DESC) INTO 3 BUCKETS TBLPROPERTIES ('bucketing_version'='1');
INSERT INTO t VALUES (1), (4), (3), (7), (6), (-1);
INSERT INTO t VALUES (2), (9);
--$ cd warehouse/t && grep . *
--> 000000_0:6
--> 000000_0:3
--> 000000_0_copy_1:9
--> 000001_0:7
--> 000001_0:4
--> 000001_0:1
--> 000001_0:-1
--> 000002_0:2
SELECT k FROM t TABLESAMPLE (BUCKET 3 OUT OF 3);
--> 2
SET mapreduce.job.reduces=2;
CREATE TABLE spread AS SELECT k FROM t;
SELECT count(DISTINCT input__file__name), count(*) FROM spread;
--> 2	8
CREATE TABLE distributed AS SELECT k % 3 AS r FROM t DISTRIBUTE BY r;
SELECT max(files) FROM (SELECT count(DISTINCT input__file__name) AS files FROM distributed GROUP BY r) counts;
--> 1
INSERT OVERWRITE TABLE spread SELECT t.k AS n FROM t DISTRIBUTE BY pmod(n, 2) SORT BY n DESC;
--$ cd warehouse/spread && for file in *; do echo $(cat $file); done
--> 6 4 2
--> 9 7 3 1 -1
INSERT OVERWRITE DIRECTORY '${here}/out' SELECT k FROM t WHERE k > 4 CLUSTER BY k;
--$ cd out && for file in *; do echo $(cat $file); done
--> 6
--> 7 9
