CREATE TABLE n (a DECIMAL(10,2), b DECIMAL(38,20), i INT, t TINYINT, f FLOAT);
INSERT INTO n VALUES (-7.50, 3, 2147483647, 100, 1.5);
SELECT typeof(a + a), typeof(a * a), typeof(a / a), typeof(b * b), typeof(a % i), typeof(i / i), typeof(f + a), typeof(t + '1') FROM n;
--> decimal(11,2)	decimal(21,4)	decimal(23,13)	decimal(38,6)	decimal(10,2)	double	float	double
SELECT b * b, a / b, a % b, pmod(a, b), a DIV b, i + 1, t + t, i % 0, a / 0 FROM n;
--> 9.000000	-2.5000000000	-1.50000000000000000000	1.50000000000000000000	-2	-2147483648	-56	NULL	NULL
SELECT CAST(repeat('9', 38) AS DECIMAL(38,0)) + t FROM n;
--> NULL
SELECT round(a), bround(a), round(a, -1), floor(a), ceil(a), trunc(a), round(2.675D, 2), round(-0.2D), round(i, -9) FROM n;
--> -8	-8	-10	-8	-7	-7	2.68	0.0	2000000000
SELECT DATE '2024-01-31' + INTERVAL '1' MONTH, DATE '2024-01-31' + INTERVAL '1' DAY, DATE '2024-01-31' + 1,
  DATE '2024-01-01' - TIMESTAMP '2024-01-02 12:00:00';
--> 2024-02-29	2024-02-01 00:00:00	2024-02-01	-1 12:00:00.000000000
SELECT DATE '2024-01-01' + DATE '2024-01-01';
--! [Error 10014]
