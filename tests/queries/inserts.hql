-- How INSERT matches values to columns: lists, conversions, defaults, partitions and constraints.
CREATE TABLE t (id int NOT NULL, label string DEFAULT 'none', price decimal(4,1) CHECK (price > 0)) PARTITIONED BY (y int, m string);
INSERT INTO t PARTITION (y = '2026', m = 01) VALUES (1, DEFAULT, 1.26), ('2', 7, NULL);
INSERT INTO t PARTITION (y = 2026, m) (m, id) VALUES ('02', 3);
INSERT INTO t SELECT 4, 'four', 4, 2025, 12;
SELECT * FROM t;
--> 1	none	1.3	2026	01
--> 2	7	NULL	2026	01
--> 3	none	NULL	2026	02
--> 4	four	4.0	2025	12
INSERT INTO t VALUES (NULL, 'x', 1, 2026, '03');
--! NOT NULL constraint violated
INSERT INTO t VALUES (5, 'x', -1, 2026, '03');
--! CHECK constraint violated
INSERT INTO t VALUES (5, 'x');
--! [Error 10044]
INSERT INTO t VALUES (5, array('x'), 1, 2026, '03');
--! [Error 10044]
INSERT INTO t (id, lable) VALUES (5, 'x');
--! did you mean label?
INSERT INTO t PARTITION (y, m = '03') VALUES (5, 'x', 1, 2026);
--! [Error 10094]
INSERT INTO t PARTITION (y = 'soon', m = '03') VALUES (5, 'x', 1);
--! [Error 10248]
-- A star in a call leaves out the partition columns, unless a subquery has named them.
SELECT concat(*) FROM t WHERE id = 4 UNION ALL SELECT concat(*) FROM (SELECT id, y FROM t WHERE id = 4) v;
--> 4four4.0
--> 42025
SELECT count(*) FROM t;
--> 4
CREATE TABLE odd (id int);
CREATE TABLE even (id int);
WITH ids AS (SELECT id FROM t) FROM ids
INSERT OVERWRITE TABLE odd SELECT id WHERE id % 2 = 1
INSERT INTO even SELECT sum(id) WHERE id % 2 = 0;
SELECT * FROM odd UNION ALL SELECT * FROM even;
--> 1
--> 3
--> 6
FROM t INSERT OVERWRITE TABLE odd SELECT id INSERT OVERWRITE TABLE odd SELECT id;
--! [Error 10087]
CREATE TABLE untyped AS SELECT NULL AS nothing;
--! [Error 10305]
