-- Scans skip by the statistics of decimals, over several row groups, negative values and pages of NULLs.
SET skep.cache.enabled=false;
CREATE TABLE amounts STORED AS PARQUET AS
SELECT n, CAST(IF(n BETWEEN 30000 AND 99999, NULL, (n - 150000) * 0.01BD) AS DECIMAL(15,2)) AS rising,
  CAST(n % 7 - 3 AS DECIMAL(18,0)) AS few, CAST(NULL AS DECIMAL(10,2)) AS missing
FROM (SELECT posexplode(split(space(299999), ' ')) AS (n, blank)) q;
SELECT count(rising), min(rising), max(rising), min(few), max(few), count(missing) FROM amounts;
--> 230000	-1500.00	1499.99	-3	3	0
SELECT count(*), min(n) FROM amounts WHERE rising BETWEEN -0.05 AND 2.56;
--> 262	149995
SELECT count(*) FROM amounts WHERE rising < -400;
--> 40000
SELECT n FROM amounts WHERE rising = 1499.99;
--> 299999
SELECT count(*) FROM amounts WHERE few = -3;
--> 42858
