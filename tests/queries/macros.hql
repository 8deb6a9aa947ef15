-- Macros and parameters.
CREATE TEMPORARY MACRO square(x int) x * x;
CREATE TEMPORARY MACRO cubed(x int) x * square(x);
DROP TEMPORARY MACRO square;
SELECT cubed('3'), cubed((SELECT 2));
--> 27	8
SELECT cubed(1, 2);
--! [Error 10015]
CREATE TEMPORARY MACRO broken(x int) x + y;
--! no column named y
PREPARE above FROM SELECT n FROM (VALUES (1), (2), (3)) v (n) WHERE n > ? AND n <> ?;
EXECUTE above USING 1, 3;
--> 2
SELECT ?;
--! has no value
-- Each level doubles the statement, which is refused before it exhausts memory.
SELECT nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(
  nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(nullif(n, 1), 2), 3), 4), 5), 6), 7), 8), 9), 10), 11),
  12), 13), 14), 15), 16), 17), 18), 19), 20), 21), 22), 23), 24), 25) FROM (SELECT 0 AS n) v;
--! written out in full
