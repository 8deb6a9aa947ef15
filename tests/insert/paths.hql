-- Files with no table, whose key=value folders become columns.
--$ mkdir -p sales/year=2025/shop=007 sales/year=2026/shop=8
--$ printf 'item,price\npen,2\n' > sales/year=2025/shop=007/a.csv; printf 'item,price\nink,5\n' > sales/year=2026/shop=8/a.csv
SELECT item, price, year + 1, shop FROM '${here}/sales';
--> pen	2	2026	007
--> ink	5	2027	8
SELECT item FROM '${here}/sales/*/*/*.csv' WHERE year > 2025;
--> ink
SELECT item FROM '${here}/sales/year={2025,2027}';
--> pen
SELECT * FROM '${here}/sales/*.orc';
--! no file
