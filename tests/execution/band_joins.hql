-- Joins on inequalities alone search a sorted table.
CREATE TABLE points STORED AS ORC AS
SELECT nullif(pos, 500) AS x FROM (SELECT posexplode(split(space(29999), ' '))) n;
-- Every tenth span is long, one has no start, and one has no end.
CREATE TABLE spans STORED AS ORC AS
SELECT pos AS id, nullif(pos * 10, 70) AS low, nullif(pos * 10 + if(pos % 10 = 0, 24, 4), 84) AS high
FROM (SELECT posexplode(split(space(999), ' '))) n;

-- 900 spans of 5 points and 100 of 25, less the two open spans and the missing point.
SELECT count(*) FROM points JOIN spans ON x BETWEEN low AND high;
--> 6989
SELECT count(*) FROM points JOIN spans ON low < x AND high > x;
--> 4994
SELECT count(*), count(x), count(id) FROM points FULL JOIN spans ON x BETWEEN low AND high;
--> 31002	30999	6991
SELECT id FROM spans WHERE NOT EXISTS (SELECT 1 FROM points WHERE x >= low AND x <= high);
--> 7
--> 8

-- One bound alone, from either side.
SELECT count(*) FROM spans a JOIN spans b ON a.id < b.id;
--> 499500
SELECT count(*) FROM spans a JOIN spans b ON a.low >= b.low;
--> 499500

CREATE TABLE words (word STRING);
INSERT INTO words VALUES ('ant'), ('bee'), ('cat'), (NULL), ('bee');
SELECT a.word, count(b.word) FROM words a LEFT JOIN words b ON b.word <= a.word AND b.word > 'a' GROUP BY a.word;
--> ant	1
--> bee	6
--> cat	4
--> NULL	0
