-- A search for one key reads one bucket, but only of files that skep wrote.
SET skep.cache.enabled=false;
CREATE TABLE t (k int, s string) CLUSTERED BY (k) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('bucketing_version'='1');
INSERT INTO t SELECT pos, md5(CAST(pos AS string)) FROM (SELECT posexplode(split(space(39999), ' ')) AS (pos, blank)) numbers;
SELECT s FROM t WHERE k = 1;
--> c4ca4238a0b923820dcc509a6f75849b
--$ cd warehouse/t && mv 000000_0 swapped && mv 000001_0 000000_0 && mv swapped 000001_0
SELECT s FROM t WHERE k = 1;
--> c4ca4238a0b923820dcc509a6f75849b
