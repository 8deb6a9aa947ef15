CREATE TABLE n AS SELECT pos AS x FROM (SELECT posexplode(split(space(99999), ' '))) t;
SELECT percentile(x, array(0, 0.5, 1)), percentile_disc(x, 0.5), abs(percentile_approx(x, 0.9) - 90000) < 50,
  abs(approx_distinct(x) - 100000) < 3000, size(histogram_numeric(x, 500)), size(collect_set(x % 7)) FROM n;
--> [0.0,49999.5,99999.0]	50000.0	true	true	500	7
-- A small spread around a large mean is not lost.
SELECT round(var_pop(1e9 + x % 2), 6), round(corr(x, -x), 9) FROM n;
--> 0.25	-1.0
SELECT collect_list(x), percentile(x, 0.5), stddev(x), regr_count(x, x) FROM n WHERE x < 0;
--> []	NULL	NULL	0
SELECT percentile(x, 1.5) FROM n;
--! fractions from 0 to 1
SELECT sort_array(array(map('a', 1, 'b', 1), map('z', 1)));
--> [{"z":1},{"a":1,"b":1}]
SELECT min(s), max(s) FROM (SELECT struct(nullif(x, 0)) AS s FROM n WHERE x < 3) t;
--> {"col1":1}	{"col1":2}
-- Groups that are large enough to be summed in parts and merged.
SELECT round(var_samp(v)), round(covar_pop(v, 3 * v)), round(regr_intercept(2 * v + 7, v), 3), round(regr_syy(v % 2, v))
FROM (SELECT x * 10 + k AS v FROM n LATERAL VIEW explode(array(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)) e AS k) t;
--> 8.3333416667E10	2.5E11	7.0	250000.0
