-- Static and dynamic partitions, and what an overwrite replaces.
CREATE TABLE t (n int) PARTITIONED BY (day string, hour int);
INSERT INTO t PARTITION (day='mon', hour=1) VALUES (1);
INSERT INTO t PARTITION (day='mon', hour) VALUES (2, 2), (3, NULL);
INSERT INTO t VALUES (4, 'a/b', 1), (5, '', 1), (6, 'mon', 1);
SHOW PARTITIONS t;
--> day=__HIVE_DEFAULT_PARTITION__/hour=1
--> day=a%2Fb/hour=1
--> day=mon/hour=1
--> day=mon/hour=2
--> day=mon/hour=__HIVE_DEFAULT_PARTITION__
SELECT n FROM t WHERE hour IS NULL;
--> 3
SELECT n FROM t WHERE day IN ('mon', 'a/b', 'none') AND hour = 1;
--> 1
--> 4
--> 6
SELECT n FROM t WHERE length(day) + hour = 5;
--> 2
-- A dynamic overwrite replaces only the partitions that get rows.
INSERT OVERWRITE TABLE t PARTITION (day='mon', hour) VALUES (7, 1);
SELECT n FROM t WHERE day = 'mon';
--> 2
--> 3
--> 7
-- A static one empties its partition even with no rows.
INSERT OVERWRITE TABLE t PARTITION (day='mon', hour=2) SELECT n FROM t WHERE false;
INSERT OVERWRITE TABLE t PARTITION (day='mon', hour=1) IF NOT EXISTS SELECT 99;
SELECT n FROM t WHERE day = 'mon';
--> 3
--> 7
SET hive.exec.max.dynamic.partitions=2;
INSERT INTO t VALUES (1, 'x', 1), (1, 'x', 2), (1, 'x', 3);
--! more than 2 dynamic partitions
SELECT count(*) FROM t WHERE day = 'x';
--> 0
-- A partition's values are converted from its own types, and narrowing them wraps.
SET hive.metastore.disallow.incompatible.col.type.changes=false;
CREATE TABLE old (at_time timestamp, digits string) PARTITIONED BY (p int);
INSERT INTO old PARTITION (p=1) VALUES ('1970-01-01 00:05:00', '257');
ALTER TABLE old REPLACE COLUMNS (at_time tinyint, digits tinyint, added int);
SELECT * FROM old;
--> 44	1	NULL	1
