-- Parquet columns are found by name, and converted to the table's types.
CREATE EXTERNAL TABLE old (n bigint, price decimal(10,2), pairs array<struct<k:int,v:string>>) STORED AS PARQUET LOCATION '${here}/t';
INSERT INTO old SELECT 300, 2.50, array(named_struct('k', 1, 'v', 'first'), named_struct('k', 1, 'v', 'last'));
CREATE EXTERNAL TABLE new (price string, added int, n tinyint, pairs map<int,string>) STORED AS PARQUET LOCATION '${here}/t';
SELECT * FROM new;
--> 2.5	NULL	NULL	{1:"last"}
CREATE EXTERNAL TABLE by_position (x int) STORED AS PARQUET LOCATION '${here}/t' TBLPROPERTIES ('parquet.column.index.access'='true');
SELECT x FROM by_position WHERE x BETWEEN 300 AND 301;
--> 300
-- An Avro schema gives the columns, and a default for a field that old files lack. Maps come in Java's order.
CREATE TABLE cards (m map<string,int>) STORED AS AVRO;
INSERT INTO cards SELECT map('foo', 1, 'bar', 2);
--$ echo '{"type":"record","name":"r","fields":[{"name":"m","type":{"type":"map","values":"long"}},{"name":"suit","type":"string","default":"none"}]}' > cards.avsc
ALTER TABLE cards SET TBLPROPERTIES ('avro.schema.url'='${here}/cards.avsc');
SELECT m, suit FROM cards;
--> {"bar":2,"foo":1}	none
