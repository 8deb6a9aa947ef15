CREATE TRANSACTIONAL TABLE stock (item int, amount int NOT NULL, note string DEFAULT 'new') PARTITIONED BY (site string);
INSERT INTO stock VALUES (1, 5, 'old', 'north'), (2, 7, 'old', 'north'), (3, 9, 'old', 'south'), (5, 1, 'old', 'south');
CREATE TABLE moves (item int, change int);
INSERT INTO moves VALUES (1, -5), (2, 3), (4, 8), (5, NULL), (6, -1);
MERGE INTO stock s USING moves m ON s.item = m.item
WHEN MATCHED AND s.amount + m.change = 0 THEN DELETE
WHEN MATCHED AND m.change IS NOT NULL THEN UPDATE SET amount = s.amount + m.change
WHEN NOT MATCHED AND m.change > 0 THEN INSERT (item, amount, site) VALUES (m.item, m.change, 'east');
SELECT * FROM stock;
--> 2	10	old	north
--> 3	9	old	south
--> 4	8	new	east
--> 5	1	old	south

WITH twice AS (SELECT 2 AS item UNION ALL SELECT 2)
MERGE INTO stock USING twice ON stock.item = twice.item WHEN MATCHED THEN DELETE;
--! Cardinality Violation
MERGE INTO stock USING (SELECT explode(array(2, 2, 9)) AS item) twice ON stock.item = twice.item
WHEN NOT MATCHED THEN INSERT VALUES (twice.item, 0, DEFAULT, 'east');
SELECT item, note FROM stock WHERE item IN (2, 9);
--> 2	old
--> 9	new
MERGE INTO stock s USING moves m ON s.item = m.item WHEN MATCHED THEN UPDATE SET amount = m.change;
--! NOT NULL
MERGE INTO stock s USING moves m ON s.item = m.item WHEN MATCHED THEN DELETE WHEN MATCHED THEN UPDATE SET amount = 0;
--! 10404

-- With nothing to update or delete, the table need not be transactional.
MERGE INTO moves m USING stock s ON m.item = s.item WHEN NOT MATCHED THEN INSERT VALUES (s.item, 0);
SELECT item FROM moves WHERE change = 0;
--> 3
--> 9
