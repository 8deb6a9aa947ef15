#!/usr/bin/env python3
"""Times joins, sorts, windows and each function that DuckDB also has, beside DuckDB, over generated rows.

    benches/functions.py [--rows 10000000] [--only REGEX] [--skep target/release/skep]

It needs the `duckdb` Python package. A time is the best of four runs over a loaded table. The exit status is 1 if
a family is slower than DuckDB overall, or one function takes over twice DuckDB's time.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable

import duckdb
from harness import best_time, session

ROWS = """
SELECT n, (hash(n) % 1000000)::INT AS i, (hash(n + 1) % 1000 + 1)::INT AS j, (hash(n + 2) % 100000000) / 997.0 + 1 AS x,
  (hash(n + 3) % 1000000 / 100)::DECIMAL(12,2) AS m, DATE '1990-01-01' + (hash(n + 4) % 15000)::INT AS d,
  make_timestamp((hash(n + 5) % 1700000000)::BIGINT * 1000000) AS t,
  'Order ' || hash(n) % 100000000 || ' of part-' || substr(md5(n::VARCHAR), 1, 6 + (n % 9)::INT) AS s,
  (hash(n) % 100000000)::VARCHAR AS digits, make_timestamp((hash(n) % 1700000000)::BIGINT * 1000000)::VARCHAR AS stamp,
  '{{"id":' || n || ',"tags":["a","b"],"user":{{"name":"u' || hash(n) % 1000 || '"}}}}' AS doc
FROM range({rows}) r(n)
"""

# For each family, skep's expression and then DuckDB's where it is spelt otherwise.
SCALARS = {
    "arithmetic": ["i % j", "i DIV j => i // j", "i & j", "i | j", "i ^ j => xor(i, j)", "shiftright(i, 3) => i >> 3",
                   "m / j", "m % 7", "abs(i - j)", "sign(x - j)", "round(x, 2)", "round(m, 1)", "floor(x)", "ceil(x)",
                   "bround(x, 2) => round_even(x, 2)", "greatest(i, j)", "least(i, j)"],
    "mathematics": ["sqrt(x)", "cbrt(x)", "ln(x)", "log10(x)", "log2(x)", "exp(1 / x)", "power(x, 1.5D) => power(x, 1.5)",
                    "sin(x)", "cos(x)", "tan(x)", "asin(1 / x)", "acos(1 / x)", "atan(x)", "sinh(1 / x)", "cosh(1 / x)",
                    "tanh(1 / x)", "degrees(x)", "radians(x)"],
    "strings": ["length(s)", "upper(s)", "lower(s)", "substr(s, 7, 9)", "concat(s, digits)", "concat_ws('-', s, digits)",
                "trim(s)", "ltrim(s)", "rtrim(s)", "lpad(digits, 12, '0')", "rpad(digits, 12, '0')", "repeat(digits, 2)",
                "reverse(s)", "ascii(s)", "chr(i % 26 + 65)", "instr(s, 'part')", "replace(s, 'part', 'piece')",
                "translate(s, 'abc', 'xyz')", "levenshtein(s, digits)"],
    "patterns": ["s LIKE '%part-a%'", "s LIKE 'Order 1_2%'", "s RLIKE '[0-9]7 of' => regexp_matches(s, '[0-9]7 of')",
                 "regexp_extract(s, '([0-9]+) of', 1)", "split(s, ' ')[1] => split(s, ' ')[2]",
                 "regexp_replace(s, '[0-9]+', '#') => regexp_replace(s, '[0-9]+', '#', 'g')",
                 "get_json_object(doc, '$.user.name') => json_extract_string(doc, '$.user.name')"],
    "dates": ["year(t)", "quarter(t)", "month(t)", "day(t)", "hour(t)", "minute(t)", "second(t)", "dayofweek(t)",
              "weekofyear(t)", "last_day(t)", "to_date(t) => t::DATE", "date_add(d, j) => d + j",
              "datediff(t, d) => t::DATE - d", "floor_month(t) => date_trunc('month', t)", "t + INTERVAL '1' MONTH",
              "unix_timestamp(t) => epoch(t)", "date_format(t, 'dd/MM/yyyy HH:mm') => strftime(t, '%d/%m/%Y %H:%M')",
              "unix_timestamp(stamp, 'yyyy-MM-dd HH:mm:ss') => strptime(stamp, '%Y-%m-%d %H:%M:%S')"],
    "conversions": ["CAST(i AS STRING)", "CAST(x AS STRING)", "CAST(m AS STRING)", "CAST(t AS STRING)",
                    "CAST(digits AS INT)", "CAST(digits AS DOUBLE)", "CAST(digits AS DECIMAL(12,2))",
                    "CAST(stamp AS TIMESTAMP)", "CAST(x AS DECIMAL(12,2))", "printf('%d: %.2f', i, x)"],
    "encodings": ["md5(s)", "sha1(s)", "sha2(s, 256) => sha256(s)", "hex(s)", "hex(i)", "bin(i)",
                  "base64(binary(s)) => base64(encode(s))", "unhex(digits)"],
    "arrays": ["size(array(i, j)) => len([i, j])", "array_contains(array(i, j), 7) => list_contains([i, j], 7)",
               "sort_array(array(i, j))[0] => list_sort([i, j])[1]", "array_max(array(i, j)) => list_max([i, j])",
               "size(array_distinct(array(i, j))) => len(list_distinct([i, j]))"],
}  # fmt: skip
AGGREGATES = ["stddev_samp(x)", "var_pop(x)", "corr(x, i)", "covar_pop(x, i)", "regr_slope(x, i)",
              "percentile_cont(x, 0.5) => quantile_cont(x, 0.5)", "percentile_approx(x, 0.5) => approx_quantile(x, 0.5)",
              "approx_distinct(i) => approx_count_distinct(i)", "size(collect_list(i)) => len(list(i))",
              "size(collect_set(j)) => len(list(DISTINCT j))"]  # fmt: skip
SORTS = ["i", "x", "s", "j, t", "d DESC, digits"]
WINDOWS = ["row_number() OVER (ORDER BY x)", "rank() OVER (PARTITION BY j ORDER BY x)",
           "lag(x) OVER (PARTITION BY i ORDER BY n)", "sum(m) OVER (PARTITION BY j)",
           "sum(i) OVER (PARTITION BY j ORDER BY n)", "ntile(4) OVER (PARTITION BY j ORDER BY t)",
           "min(x) OVER (PARTITION BY j ORDER BY n ROWS BETWEEN 100 PRECEDING AND CURRENT ROW)",
           "count(*) OVER (PARTITION BY j ORDER BY i RANGE BETWEEN 1000 PRECEDING AND CURRENT ROW)"]  # fmt: skip
JOINS = ["JOIN r b ON a.i = b.n AND a.x < b.x", "JOIN r b ON a.s = b.s", "JOIN r b ON a.i = b.i AND a.d = b.d",
         "LEFT JOIN r b ON a.i = b.n AND b.j < 100 WHERE b.x IS NULL", "FULL JOIN r b ON a.t = b.t",
         "WHERE a.i IN (SELECT i FROM r WHERE j < 50)",
         "WHERE NOT EXISTS (SELECT 1 FROM r b WHERE b.i = a.n)"]  # fmt: skip

# Each family's query, with a gap for each of its entries. Every query gives one row.
FAMILIES = {
    **{family: ("SELECT max({}) FROM r", entries) for family, entries in SCALARS.items()},
    "aggregates": ("SELECT {} FROM r", AGGREGATES),
    "sorts": ("SELECT n FROM r ORDER BY {} LIMIT 1 OFFSET HALF", SORTS),
    "windows": ("SELECT max(w) FROM (SELECT {} AS w FROM r) q", WINDOWS),
    "joins": ("SELECT count(*), max(a.x) FROM r a {}", JOINS),
}


def race(skep: Callable[[str], object], duck: Callable[[str], object], only: str, rows: int) -> bool:
    passed = True
    for family, (query, entries) in FAMILIES.items():
        query = query.replace("HALF", str(rows // 2))
        totals = [0.0, 0.0]
        for entry in entries:
            if re.search(only, f"{family} {entry}"):
                own, _, theirs = entry.partition(" => ")
                times = best_time(skep, query.format(own)), best_time(duck, query.format(theirs or own))
                print(
                    f"  {own[:49]:<50}{times[0] * 1e3:9.1f}{times[1] * 1e3:9.1f}{times[0] / times[1]:7.2f}", flush=True
                )
                totals = [total + taken for total, taken in zip(totals, times)]
                passed &= times[0] <= 2 * times[1]
        if totals[1]:
            print(f"{family:<52}{totals[0] * 1e3:9.1f}{totals[1] * 1e3:9.1f}{totals[0] / totals[1]:7.2f}\n")
            passed &= totals[0] <= totals[1]
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", default="", help="a regular expression for families or expressions")
    parser.add_argument("--skep", default="target/release/skep")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        duck = duckdb.connect()
        duck.execute(f"CREATE TABLE r AS {ROWS.format(rows=options.rows)}")
        duck.execute(f"COPY r TO '{folder}/r.parquet'")
        with session(options.skep, f"{folder}/warehouse") as skep:
            skep(f"CREATE TABLE r LIKE FILE PARQUET '{folder}/r.parquet' STORED AS PARQUET")
            skep(f"LOAD DATA LOCAL INPATH '{folder}/r.parquet' INTO TABLE r")
            print(f"{'milliseconds':<52}{'skep':>9}{'DuckDB':>9}{'ratio':>7}")
            return 0 if race(skep, lambda query: duck.execute(query).fetchall(), options.only, options.rows) else 1


if __name__ == "__main__":
    sys.exit(main())
