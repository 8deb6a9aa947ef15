-- The queries that `make demo` shows, on the tables that `skep bench tpch` has loaded.

-- Which nations' customers buy the most?
SELECT n_name AS nation, count(DISTINCT o_orderkey) AS orders, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
JOIN orders ON l_orderkey = o_orderkey
JOIN customer ON o_custkey = c_custkey
JOIN nation ON c_nationkey = n_nationkey
GROUP BY n_name
ORDER BY revenue DESC
LIMIT 5;

-- How do sales change from year to year?
SELECT year, sales, sales - lag(sales) OVER (ORDER BY year) AS change
FROM (SELECT year(o_orderdate) AS year, sum(o_totalprice) AS sales FROM orders GROUP BY year(o_orderdate)) yearly
ORDER BY year;

-- Which words are the most common in the names of parts?
SELECT word, count(*) AS parts
FROM part LATERAL VIEW explode(split(p_name, ' ')) words AS word
GROUP BY word
ORDER BY parts DESC, word
LIMIT 5;

EXPLAIN
SELECT o_orderpriority, count(*) AS late
FROM orders
WHERE EXISTS (SELECT * FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
GROUP BY o_orderpriority;
