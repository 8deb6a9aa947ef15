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

-- The divisors that a processor traps on, and results that are used as grouping keys.
CREATE TABLE p (a BIGINT, b BIGINT);
INSERT INTO p VALUES (-9223372036854775807 - 1, -1), (-7, 2), (7, -2), (7, 0), (7, NULL), (NULL, 3), (12, 10);
SELECT a, b, a DIV b, a % b, a & b, a | b, a ^ b FROM p;
--> -9223372036854775808	-1	-9223372036854775808	0	-9223372036854775808	-1	9223372036854775807
--> -7	2	-3	-1	0	-5	-5
--> 7	-2	-3	1	6	-1	-7
--> 7	0	NULL	NULL	0	7	7
--> 7	NULL	NULL	NULL	NULL	NULL	NULL
--> NULL	3	NULL	NULL	NULL	NULL	NULL
--> 12	10	1	2	8	14	6
SELECT a % 3, b DIV 4, a & 5, b ^ 1, count(*) FROM p WHERE b <> -1 GROUP BY a % 3, b DIV 4, a & 5, b ^ 1;
--> -1	0	1	3	1
--> 1	0	5	-1	1
--> 1	0	5	1	1
--> NULL	0	NULL	2	1
--> 0	2	4	11	1
SELECT 5 % 0, 5 DIV 0, NULL & 1, 5 DIV -1;
--> NULL	NULL	NULL	-5

-- An operand may pass 38 digits on its way to the result's scale.
CREATE TABLE w (a DECIMAL(38,6), b DECIMAL(38,0));
INSERT INTO w VALUES (99000000000000000000000000000000BD, 100000000000000000000000000000000BD);
SELECT a + 170000000000000000000000000000000BD, b - a FROM w;
--> NULL	1000000000000000000000000000000.000000
