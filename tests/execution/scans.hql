-- Vector filters over files that differ in range, step, NULLs and dictionary.
CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(59999), ' ')) AS (i, blank)) numbered;
CREATE TABLE t (i INT, k BIGINT, tiny TINYINT, price DECIMAL(9,2), tag STRING) PARTITIONED BY (p INT) STORED AS ORC;
INSERT INTO t SELECT i, i * 10, i % 256 - 128, i % 400 * 0.25, 'a' || i % 7, 1 FROM n WHERE i < 25000;
INSERT INTO t SELECT i, if(i % 3 = 0, NULL, -i * 15), NULL, i % 9, if(i % 5 = 0, NULL, 'b' || i % 3), 2
FROM n WHERE i >= 25000 AND i < 50000;
INSERT INTO t SELECT i, 5, 127, NULL, 'a3', NULL FROM n WHERE i >= 50000;

-- The first scan reads the files, and the second the cache.
SELECT count(*), sum(i), sum(k), min(tiny), sum(price), max(tag) FROM t WHERE k BETWEEN -400000 AND 100001;
--> 21113	628726296	69205560	-128	503760.00	b2
SELECT count(*), sum(i), sum(k), min(tiny), sum(price), max(tag) FROM t WHERE k BETWEEN -400000 AND 100001;
--> 21113	628726296	69205560	-128	503760.00	b2
EXPLAIN ANALYZE SELECT count(*), sum(i), sum(k), min(tiny), sum(price), max(tag) FROM t WHERE k BETWEEN -400000 AND 100001;
--~ from the cache

-- Ranges that fall between codes, outside them, or on one zone's edge.
SELECT count(*) FROM t WHERE k > 5 AND k < 10;
--> 0
SELECT count(*), sum(i) FROM t WHERE i >= 2047 AND i <= 4096;
--> 2050	6296575
SELECT count(*) FROM t WHERE tiny > 126 AND tiny < 1000;
--> 10097
SELECT count(*), sum(price) FROM t WHERE price > 7.99 AND price <= 8.25;
--> 2904	23247.75
SELECT count(*) FROM t WHERE k IS NOT NULL AND tiny IS NULL;
--> 16667

-- Short lists, long lists, and their negations, which pass no NULL.
SELECT count(*), sum(i) FROM t WHERE k IN (5, 7, 20);
--> 10001	549995002
SELECT count(*), sum(i) FROM t WHERE k IN (0, 5, 10, 11, 249990, -375000, -375015, NULL);
--> 10005	550070001
SELECT count(*) FROM t WHERE k NOT IN (5, 7, 20);
--> 41666
SELECT count(*) FROM t WHERE k NOT IN (0, 5, 10, 11, 249990, -375015);
--> 41663
SELECT count(*) FROM t WHERE k NOT IN (5, NULL);
--> 0

-- Strings compare as codes of the merged dictionary, which may lack the constant.
SELECT count(*) FROM t WHERE tag = 'a3';
--> 13571
SELECT count(*) FROM t WHERE tag <> 'a33';
--> 55000
SELECT count(*), min(tag), max(tag) FROM t WHERE tag > 'a33' AND tag <= 'b1';
--> 24046	a4	b1
SELECT upper(tag), count(*) FROM t WHERE tag LIKE '_1' OR tag IS NULL GROUP BY upper(tag);
--> A1	3572
--> NULL	5000
--> B1	6667

-- A selective filter leaves a list of positions for the filters after it.
SELECT count(*), sum(i) FROM t WHERE tiny = -128 AND price < 50 AND i % 3 = 1 AND tag <> 'a0';
--> 16	210688
SELECT p, count(*) FROM t WHERE p IS NULL OR p + tiny > 100 GROUP BY p;
--> NULL	10000
--> 1	2716

-- A call that would fail on the rows that an earlier filter drops.
SELECT count(*) FROM t WHERE p = 1 AND i % 7 < 6 AND assert_true(tag <> 'a6') IS NULL;
--> 21429

-- An OR is a vector test too. Its alternatives may overlap, meet NULLs, or hold for no row or for whole zones.
SELECT count(*), sum(i) FROM t WHERE k BETWEEN 100 AND 90000 OR tiny > 100 OR price BETWEEN 3 AND 4;
--> 26394	830274535
SELECT count(*), sum(i) FROM t WHERE (tag = 'a3' AND tiny < 0) OR (tag <> 'b1' AND k < -500000) OR (p = 2 AND price = 1);
--> 9014	311721581
SELECT count(*), sum(i) FROM t WHERE i < 5000 OR tiny > 127 OR tag = 'c' OR (k > 10 AND k < 20);
--> 5000	12497500
SELECT count(*), sum(i) FROM t WHERE tiny > 127 OR tag = 'c';
--> 0	NULL
SELECT count(*), sum(i) FROM t WHERE k IN (0, 10, 30, 249990, -375015, -375030) OR tiny NOT IN (127, 0) OR price > 99;
--> 24809	310104915
-- Two of them, one that follows a selective filter, and one with an alternative that only a kernel can test.
SELECT count(*), sum(k) FROM t WHERE (tiny < -100 OR price > 7) AND (tag IN ('a1', 'b2') OR i > 40000);
--> 5785	-982005600
SELECT count(*), sum(k), max(tag) FROM t WHERE tiny = 3 AND (k < 30000 OR (price > 50 AND tag > 'a2'));
--> 35	3532570	a6
SELECT count(*), sum(k) FROM t WHERE tiny = 3 OR i % 1000 = 7 OR (price > 99 AND k IS NULL);
--> 158	5801075
