SET hive.local.time.zone=Europe/Paris;
SELECT date_format('2024-12-30 00:05:09.123456', "YYYY-ww, yyyy DDD, EEEE Q, kk 'o''clock' SSSS z XXX"), date_format('2024-01-01', 'b');
--> 2025-01, 2024 365, Monday 4, 24 o'clock 1234 CET +01:00	NULL
SELECT unix_timestamp('19700102', 'yyyyMMdd'), unix_timestamp('1970-02-31', 'yyyy-MM-dd'), unix_timestamp('1970-1-2', 'yyyy-MM-dd'),
  unix_timestamp('02/Jan/1970:00:00:00 -0100', 'dd/MMM/yyyy:HH:mm:ss Z'), unix_timestamp('1970-01-02 x', 'yyyy-MM-dd');
--> 82800	5007600	NULL	90000	NULL
SELECT from_unixtime(0), from_unixtime(9223372036854775807), hour('13:14:15'), from_utc_timestamp('2024-01-01 00:00:00', 'GMT+5:30');
--> 1970-01-01 01:00:00	NULL	13	2024-01-01 05:30:00
SET hive.datetime.formatter=SIMPLE;
SELECT unix_timestamp('1970-1-32 x', 'yyyy-MM-dd'), date_format('2024-12-29', 'u');
--> 2674800	7
SELECT CAST(TIMESTAMP '2024-03-05 14:07:09.12' AS STRING FORMAT 'FMMonth FMDD, YYYY "at" HH12:MI A.M. FF IYYY-IW-ID'),
  CAST('2024/3-5T2pm' AS TIMESTAMP FORMAT 'yyyy-mm-ddThh12am'), CAST('2024-3-5' AS DATE FORMAT 'FXyyyy-mm-dd');
--> March 5, 2024 at 02:07 P.M. 12 2024-10-02	2024-03-05 14:00:00	NULL
SELECT CAST('2024' AS DATE FORMAT 'yyyy');
--! lacks the fields that settle a day
