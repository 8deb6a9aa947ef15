-- Databases: properties, locations, and what dropping one deletes.
CREATE DATABASE shop COMMENT 'Sales' WITH DBPROPERTIES ('team'='a');
CREATE DATABASE shop;
--! 10242
CREATE DATABASE IF NOT EXISTS shop;
ALTER DATABASE shop SET DBPROPERTIES ('audited'='yes');
ALTER DATABASE shop SET OWNER ROLE Clerks;
DESCRIBE DATABASE EXTENDED shop;
--~ {audited=yes, team=a}
--~ Clerks	ROLE
SHOW CREATE DATABASE shop;
--~ 'team'='a'
SHOW DATABASES LIKE 'sh%';
--> shop
USE shpo;
--! 10072
CREATE TABLE shop.kept (n int);
INSERT INTO shop.kept VALUES (1);
ALTER TABLE shop.kept SET TBLPROPERTIES ('EXTERNAL'='TRUE');
CREATE TABLE shop.gone (n int);
INSERT INTO shop.gone VALUES (1);
DROP DATABASE shop;
--! not empty
DROP DATABASE shop CASCADE;
--$ ls warehouse/shop.db
--> kept
DROP DATABASE default;
--! cannot be dropped
-- A folder that the database was pointed at keeps what no table owned.
--$ mkdir mine && echo notes > mine/notes.txt
CREATE DATABASE placed LOCATION '${here}/mine';
CREATE TABLE placed.t (n int);
--$ ls mine
--> notes.txt
--> t
DROP DATABASE placed CASCADE;
--$ ls mine
--> notes.txt
SHOW DATABASES;
--> default
