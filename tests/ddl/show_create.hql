-- What SHOW CREATE TABLE prints makes the same table again.
CREATE TABLE parent (id int, PRIMARY KEY (id) DISABLE RELY);
CREATE TABLE `odd name` (
  `select` int NOT NULL DEFAULT 1 COMMENT 'it\'s "quoted"\nand long',
  nested struct<`from`:map<string,array<decimal(5,2)>>>,
  CHECK (`select` > 0),
  FOREIGN KEY (`select`) REFERENCES parent(id) DISABLE
) COMMENT 'a; b' PARTITIONED BY (day date COMMENT 'when')
CLUSTERED BY (`select`) SORTED BY (`select` DESC) INTO 4 BUCKETS SKEWED BY (`select`) ON (1, 2)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY '\002' TBLPROPERTIES ('k'='v');
CREATE VIEW v (n COMMENT 'c', day) COMMENT 'view' PARTITIONED ON (day) AS SELECT `select`, day FROM `odd name`;
--$ $SKEP --warehouse warehouse -e 'SHOW CREATE TABLE `odd name`' > table.hql && $SKEP --warehouse warehouse -e 'SHOW CREATE TABLE v' > view.hql
DROP VIEW v;
DROP TABLE `odd name`;
--$ $SKEP --warehouse warehouse -f table.hql && $SKEP --warehouse warehouse -f view.hql
--$ $SKEP --warehouse warehouse -e 'SHOW CREATE TABLE `odd name`' | diff - table.hql && echo same
--> same
SELECT column_name, data_type, column_default, is_nullable FROM information_schema.columns WHERE table_name = 'odd name';
--> select	int	1	NO
--> nested	struct<from:map<string,array<decimal(5,2)>>>	NULL	YES
--> day	date	NULL	YES
SELECT column_name, remarks FROM information_schema.columns WHERE table_name = 'v';
--> n	c
--> day	NULL
SHOW TBLPROPERTIES `odd name`('comment');
--> comment	a; b
DESCRIBE `odd name` nested.`from`.$value$.$elem$;
--~ decimal(5,2)
