-- GROUP BY, HAVING, grouping sets and aggregates.
CREATE TABLE sales (region string, item string, amount int, price decimal(5,2));
INSERT INTO sales VALUES ('n', 'wax', 1, 1.10), ('n', 'jar', 2, 2.20), ('s', 'wax', 4, 2.20), ('s', NULL, NULL, NULL);
SELECT upper(region) || '!', sum(amount) + count(*), avg(amount), avg(price) FROM sales GROUP BY upper(region);
--> N!	5	1.5	1.650000
--> S!	6	4.0	2.200000
SELECT count(DISTINCT price), count(DISTINCT region, item), sum(amount) FILTER (WHERE item = 'wax') FROM sales;
--> 2	3	5
SELECT avg(x) FROM (VALUES (9223372036854775807), (9223372036854775807)) v (x);
--> 9.223372036854776E18
SELECT region, sum(amount) AS amount FROM sales GROUP BY region HAVING amount > 3;
--> s	4
SELECT region FROM sales GROUP BY region ORDER BY max(amount) DESC;
--> s
--> n
SELECT sum(item), avg(item), sum(if(false, item, NULL)) FROM sales;
--> 0.0	NULL	NULL
-- Only one of the two columns named region is grouped.
SELECT region, count(*) FROM sales a, sales b GROUP BY b.region;
--> n	8
--> s	8
SELECT round(sum(price), 1) FROM sales GROUP BY 1;
--> 5.5
SELECT region, item, GROUPING__ID, grouping(item, region), sum(amount) FROM sales WHERE item IS NOT NULL
GROUP BY ROLLUP (region, item);
--> n	wax	0	0	1
--> n	jar	0	0	2
--> s	wax	0	0	4
--> n	NULL	1	2	3
--> s	NULL	1	2	4
--> NULL	NULL	3	3	7
SELECT count(*) FROM (SELECT 1 FROM sales GROUP BY region, item WITH CUBE) v;
--> 10
SELECT region, item, count(region) FROM sales GROUP BY region, item GROUPING SETS (region, item) HAVING grouping(item) = 0;
--> NULL	wax	2
--> NULL	jar	1
--> NULL	NULL	1
-- The empty set has its row even with no input.
SELECT region, count(*), sum(amount), collect_list(item) FROM sales WHERE amount > 9 GROUP BY ROLLUP (region);
--> NULL	0	NULL	[]
SELECT rank(2) WITHIN GROUP (ORDER BY amount), dense_rank(3) WITHIN GROUP (ORDER BY price),
  percent_rank(2) WITHIN GROUP (ORDER BY amount DESC), cume_dist(2) WITHIN GROUP (ORDER BY amount),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) FROM sales;
--> 2	3	0.5	0.6	2.0
SELECT item, count(*) FROM sales GROUP BY region;
--! [Error 10025]
SELECT region, count(*) FROM sales GROUP BY 1;
--! hive.groupby.position.alias
SELECT upper(region) AS r FROM sales GROUP BY r;
--> N
--> S
SELECT region AS item FROM sales GROUP BY item;
--! [Error 10025]
SELECT * FROM sales WHERE sum(amount) > 1;
--! [Error 10128]
SELECT max(sum(amount)) FROM sales;
--! [Error 10128]
SELECT grouping(item) FROM sales GROUP BY ROLLUP (region);
--! [Error 10409]
SELECT region FROM sales GROUP BY region GROUPING SETS (item);
--! [Error 10213]
SET hive.groupby.position.alias=true;
SELECT upper(region), count(*) FROM sales GROUP BY 1;
--> N	2
--> S	2
SELECT region FROM sales GROUP BY 2;
--! [Error 10220]

-- A constant key is not confused with the same constant in another clause.
SELECT a, true AS flag, count(*), sum(1) OVER () FROM (SELECT 5 AS a) one GROUP BY a, true WITH ROLLUP;
--> 5	true	1	3
--> 5	NULL	1	3
--> NULL	NULL	1	3

-- A sum past 38 digits is NULL even where it is added up from parts, of which one has overflowed and one has no values.
CREATE TABLE wide (k INT, j INT, v DECIMAL(38,0));
INSERT INTO wide VALUES (1, 1, 9e37BD), (1, 1, 9e37BD), (1, 2, 5), (2, 3, 7), (2, 4, NULL);
SELECT k, sum(v) FROM wide GROUP BY ROLLUP (k);
--> 1	NULL
--> 2	7
--> NULL	NULL
SELECT k, count(DISTINCT j), sum(v), avg(v) IS NULL FROM wide GROUP BY k;
--> 1	2	NULL	true
--> 2	2	7	false
SELECT count(DISTINCT j), count(DISTINCT k), sum(v), sum(v) FILTER (WHERE j > 1) FROM wide;
--> 4	2	NULL	12
SELECT count(DISTINCT j), sum(if(rand() < 2, v, NULL)), sum(if(rand() < 2 AND j > 1, v, NULL)) FROM wide;
--> 4	NULL	12
