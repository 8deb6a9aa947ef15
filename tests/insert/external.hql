-- Inserts into external tables can be turned off.
CREATE EXTERNAL TABLE outside (n INT);
CREATE TABLE inside (n INT);
SET hive.insert.into.external.tables=false;
INSERT INTO outside VALUES (1);
--! 10071
INSERT INTO inside VALUES (2);
FROM inside INSERT INTO inside SELECT n INSERT OVERWRITE TABLE outside SELECT n;
--! 10071
SET hive.insert.into.external.tables=true;
INSERT INTO outside SELECT n FROM inside;
SELECT n FROM outside;
--> 2
