-- A statement that fails leaves nothing behind.
CREATE TABLE source (n int);
INSERT INTO source VALUES (1), (2);
CREATE TABLE broken AS SELECT n FROM source WHERE assert_true(n < 2) IS NULL;
--!
SHOW TABLES;
--> source
--$ ls warehouse
--> source
CREATE TABLE other (n int);
FROM source
INSERT OVERWRITE TABLE other SELECT n
INSERT OVERWRITE TABLE source SELECT n WHERE assert_true(n < 2) IS NULL;
--!
SELECT count(*) FROM other;
--> 0
-- Every branch reads the rows from before the statement.
FROM source
INSERT OVERWRITE TABLE source SELECT n * 10
INSERT OVERWRITE TABLE other SELECT n + 1;
SELECT * FROM source UNION ALL SELECT * FROM other;
--> 10
--> 20
--> 2
--> 3
--$ ls warehouse/.staging | grep -cv -e lock -e lease; true
--> 0
CREATE TABLE frozen (n int) TBLPROPERTIES ('immutable'='true');
INSERT INTO frozen VALUES (1);
INSERT INTO frozen VALUES (2);
--! 10256
