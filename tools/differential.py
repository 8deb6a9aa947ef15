#!/usr/bin/env python3
"""Runs generated queries on generated tables, and reports those on which skep disagrees with DuckDB or with itself.

Each query runs with the cache, without it, without the optimizer's rules, and on one thread. A query that
differs is shrunk before it is printed. The same seed and rows give the same tables and queries.
"""

from __future__ import annotations

import argparse
import os
import random
import select
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import duckdb

# Each column's type, and its family: expressions of one family can stand for each other.
COLUMNS = {
    "id": ("BIGINT", "key"),
    "dense": ("INT", "key"),
    "sparse": ("BIGINT", "key"),
    "run": ("INT", "key"),
    "tiny": ("TINYINT", "int"),
    "few": ("INT", "int"),
    "huge": ("BIGINT", "huge"),
    "price": ("DECIMAL(9,2)", "decimal"),
    "wide": ("DECIMAL(28,2)", "decimal"),
    "ratio": ("DOUBLE", "double"),
    "born": ("DATE", "date"),
    "seen": ("TIMESTAMP", "timestamp"),
    "tag": ("STRING", "string"),
    "name": ("STRING", "string"),
    "flag": ("BOOLEAN", "boolean"),
    "part": ("STRING", "string"),
}
# Joins of two large inputs use these, whose values seldom repeat.
SELECTIVE = ["id", "dense", "sparse", "run", "name", "wide", "seen"]
LARGE_TABLES, SMALL_TABLE, SMALL_ROWS = ["t0", "t1"], "t2", 12
# Past this many rows, results are compared by a checksum.
MOST_PRINTED_ROWS = 3000
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
EXTREMES = [0, -1, 1, 2**31, 2**62, -(2**62), 2**63 - 1, 2**63 - 2, -(2**63) + 1]
DIGESTS = {
    "skep": "CREATE TEMPORARY MACRO digest(s STRING) CAST(conv(substr(md5(s), 1, 8), 16, 10) AS BIGINT)",
    "duckdb": "CREATE MACRO digest(s) AS CAST('0x' || substr(md5(s), 1, 8) AS BIGINT)",
}
MODES = {
    "cached": {},
    "uncached": {"skep.cache.enabled": ("false", "true")},
    "no rules": {"skep.optimizer.disabled": ("all", "")},
    "one thread": {},
}

Rows = list[tuple[str, ...]]


def family(column: str) -> str:
    return COLUMNS[column][1]


class Skep:
    """One process, driven through its standard input. It is started again after a crash."""

    def __init__(self, binary: Path, warehouse: Path, threads: int, timeout: float) -> None:
        self.command = [str(binary), "-S", "--warehouse", str(warehouse), "--hiveconf", "hive.cli.errors.ignore=true"]
        self.environment = {**os.environ, "TZ": "UTC", "RAYON_NUM_THREADS": str(threads)}
        self.timeout = timeout
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=self.environment, bufsize=0
        )
        self.must(DIGESTS["skep"])

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()

    def run(self, sql: str) -> Rows | str:
        """The statement's rows, or else the kind of fault, a colon, and its details."""
        assert self.process.stdin and self.process.stdout
        end, output = b"@@end@@\n", bytearray()
        self.process.stdin.write(f"{sql};\nSELECT '@@end@@';\n".encode())
        while not output.endswith(end):
            is_ready = select.select([self.process.stdout], [], [], self.timeout)[0]
            chunk = os.read(self.process.stdout.fileno(), 1 << 20) if is_ready else b""
            if not chunk:
                self.stop()
                self.start()
                return f"crash: {output[-300:].decode(errors='replace')}" if is_ready else "timeout: no answer"
            output += chunk
        text = output[: -len(end)].decode(errors="replace")
        if "FAILED:" in text:
            return text.partition("FAILED:")[2].strip().splitlines()[0]
        return [tuple(line.split("\t")) for line in text.split("\n")[:-1]]

    def must(self, sql: str) -> None:
        if isinstance(fault := self.run(sql), str):
            sys.exit(f"{sql}\n{fault}")


def column_values(rng: random.Random, rows: int) -> dict[str, str]:
    """DuckDB's expression for each column, from the row's number `i` and its file's number `piece`."""

    def draw(count: int) -> str:
        return f"CAST(hash(hash(i) + {rng.randrange(1000)}) % {max(count, 1)} AS BIGINT)"

    extremes = rng.choice([EXTREMES, [*EXTREMES, -(2**63)], [2**63 - 1, 2**63 - 2]])
    prefix = rng.choice(["", "a long and common prefix "])
    values = {
        "id": rng.choice(["i", "i", "i * 3", f"(i * 7919) % {rows * 2 + 1}"]),
        "dense": f"{draw(rows // rng.choice([1, 2, 4]))} - 3",
        "sparse": f"{draw(rows)} * {rng.choice([1000, 1_000_003])} + {rng.choice(['0', 'piece'])}",
        "run": f"i // {rng.choice([2, 3, 5])}",
        "tiny": rng.choice([f"{draw(256)} - 128", draw(4)]),
        "few": rng.choice([f"{draw(7)} - 2", f"{draw(3)} * 5 + piece * 10", "piece", f"i * 8 // {rows}"]),
        "huge": f"{extremes}[1 + {draw(len(extremes))}]",
        "price": f"({draw(2000)} - 500) * {rng.choice(['0.01', '0.25', '1.00'])}",
        "wide": f"CAST({draw(rows)} - 2 AS DECIMAL(19,0)) * {rng.choice(['0.50', '1000000000000000.25'])}",
        "ratio": f"({draw(rng.choice([9, 4000]))} - 4) / 4",
        "born": f"DATE '1969-12-20' + CAST({draw(rng.choice([30, 3000]))} + piece * 5 AS INT)",
        "seen": f"TIMESTAMP '{rng.choice([1970, 1970, 2400])}-01-01' + to_seconds({draw(rows)} - 5)",
        "tag": f"['', 'a', 'ab', 'b', 'B', 'ba', 'c', 'é', 'a b', 'zz', 'a1', 'c2'][1 + {draw(6)} + piece]",
        "name": f"'{prefix}n' || {rng.choice([draw(rows), 'i'])}",
        "flag": f"{draw(3)} = 0",
    }
    for column, value in values.items():
        patterns = ["false", f"{draw(10)} = 0", f"{draw(2)} = 0", "piece = 1", "i // 3000 % 3 = 1"]
        is_null = "false" if column in ("id", "run") and rng.random() < 0.8 else rng.choice(patterns)
        values[column] = f"CASE WHEN {is_null} THEN NULL ELSE {value} END"
    return values | {"part": "'p' || piece // 2"}


def create_table(
    rng: random.Random, name: str, rows: int, duck: duckdb.DuckDBPyConnection, skep: Skep, folder: Path
) -> None:
    pieces, values = rng.choice([1, 1, 2, 5]), column_values(rng, rows)
    casts = ", ".join(f"CAST({values[column]} AS {kind}) AS {column}" for column, (kind, _) in COLUMNS.items())
    source = f"SELECT range AS i, range * {pieces} // {rows} AS piece FROM range({rows})"
    duck.execute(f"CREATE TABLE {name} AS SELECT {casts}, piece FROM ({source})")
    declared = [f"{column} {kind}" for column, (kind, _) in COLUMNS.items()]
    layout = rng.choice([f"({', '.join(declared)})", f"({', '.join(declared[:-1])}) PARTITIONED BY ({declared[-1]})"])
    skep.must(f"CREATE TABLE {name} {layout} STORED AS {rng.choice(['TEXTFILE', 'PARQUET', 'ORC'])}")
    skep.must(f"CREATE TABLE staged ({', '.join(declared)}) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'")
    for piece in range(pieces):
        path = folder / "piece.txt"
        options = r"HEADER false, DELIMITER '|', NULLSTR '\N', QUOTE ''"
        duck.execute(f"COPY (SELECT * EXCLUDE piece FROM {name} WHERE piece = {piece}) TO '{path}' ({options})")
        skep.must(f"LOAD DATA LOCAL INPATH '{path}' OVERWRITE INTO TABLE staged")
        skep.must(f"INSERT INTO {name} SELECT * FROM staged")
    skep.must("DROP TABLE staged")


# Generated SQL marks each part that can be shrunk as «simpler text¦its own text».
def shrinkable(simpler: str, text: str) -> str:
    return f"«{simpler}¦{text}»"


def marks(sql: str) -> Iterator[tuple[int, int, int]]:
    """The start, middle and end of each mark, innermost first."""
    open_marks: list[list[int]] = []
    for at, character in enumerate(sql):
        if character == "«":
            open_marks.append([at])
        elif character == "¦":
            open_marks[-1].append(at)
        elif character == "»":
            start, middle = open_marks.pop()
            yield start, middle, at


def plain(sql: str) -> str:
    hidden = {at for start, middle, end in marks(sql) for at in (*range(start, middle + 1), end)}
    return "".join(character for at, character in enumerate(sql) if at not in hidden)


@dataclass
class Scope:
    """The inputs of a SELECT by alias, each with the columns that were asked of it."""

    inputs: dict[str, set[str]]

    def use(self, alias: str, column: str) -> str:
        self.inputs[alias].add(column)
        return f"{alias}.{column}"


@dataclass
class Generator:
    rng: random.Random
    rows: int
    aliases: int = 0
    # Every relation made so far with its columns, innermost first. Each is a query in its own right.
    relations: list[tuple[str, list[str]]] = field(default_factory=list)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def scope(self, inputs: int) -> Scope:
        self.aliases += inputs
        return Scope({f"r{self.aliases - at}": set() for at in range(inputs)})

    def some_columns(self, most: int) -> list[str]:
        return self.rng.sample(list(COLUMNS), self.rng.randint(1, most))

    def column(self, scope: Scope, kind: str) -> str:
        column = self.rng.choice([column for column in COLUMNS if family(column) == kind])
        return scope.use(self.rng.choice(list(scope.inputs)), column)

    def literal(self, kind: str) -> str:
        pick, number = self.rng.choice, self.rng.randint
        return {
            "key": f"({pick([number(-4, 12), number(0, self.rows), number(0, self.rows) * 1000])})",
            "int": f"({pick([number(-3, 12), number(-3, 12), 127, -128, 300])})",
            "huge": f"CAST({pick(EXTREMES)} AS BIGINT)",
            "decimal": f"({number(-20, 60) / 4:.2f})",
            "double": f"CAST({number(-6, 12) / 4} AS DOUBLE)",
            "date": f"DATE '{pick(['1969-12', '1970-01', '1973-05'])}-{number(1, 28):02}'",
            "timestamp": f"TIMESTAMP '1970-01-01 00:{pick([0, 0, 30]):02}:{number(0, 20):02}'",
            "string": pick(["''", "'a'", "'aa'", "'b'", "'c'", "'zz'", "'p0'", "'p1'", f"'n{number(0, self.rows)}'"]),
            "boolean": pick(["true", "false"]),
        }[kind]

    def value(self, scope: Scope, kind: str, depth: int) -> str:
        column = self.column(scope, kind)
        if depth <= 0 or self.chance(0.3):
            return column

        def other(of: str = kind) -> str:
            return self.literal(of) if self.chance(0.3) else self.value(scope, of, depth - 1)

        def test() -> str:
            return self.predicate(scope, depth - 1)

        general: list[Callable[[], str]] = [
            lambda: f"CASE WHEN {test()} THEN {other()} ELSE {other()} END",
            lambda: f"CASE WHEN {test()} THEN {other()} WHEN {test()} THEN {column} END",
            lambda: f"coalesce({column}, {other()})",
            lambda: f"nullif({column}, {other()})",
        ]
        own: dict[str, list[Callable[[], str]]] = {
            "key": [lambda: f"(CAST({column} AS BIGINT) {self.rng.choice('+-')} {other('int')})"],
            "int": [
                lambda: f"(CAST({column} AS INT) {self.rng.choice('+-*')} {other()})",
                lambda: f"CAST({other(self.rng.choice(['key', 'huge']))} % 11 AS INT)",
                lambda: f"CAST(length({other('string')}) AS INT)",
                lambda: f"CAST(month({other('date')}) AS INT)",
            ],
            "decimal": [
                lambda: f"({column} {self.rng.choice('+-')} {other()})",
                lambda: f"({column} * {self.literal('int')})",
                lambda: f"CAST({other('key')} AS DECIMAL(20,2))",
            ],
            "double": [lambda: f"({column} {self.rng.choice('+-')} {other()})", lambda: f"({other('int')} / 4)"],
            "date": [lambda: f"CAST({other('timestamp')} AS DATE)"],
            "timestamp": [lambda: f"CAST({other('date')} AS TIMESTAMP)"],
            "string": [
                lambda: f"upper({other()})",
                lambda: f"substr({other()}, 1, 2)",
                lambda: f"({column} || {other()})",
                lambda: f"CAST({other('int')} AS STRING)",
            ],
            "boolean": [test, test],
        }
        return shrinkable(column, self.rng.choice(general + own.get(kind, []))())

    def predicate(self, scope: Scope, depth: int) -> str:
        kind, pick = family(self.rng.choice(list(COLUMNS))), self.rng.choice
        if depth > 0 and self.chance(0.4):
            left, right = self.predicate(scope, depth - 1), self.predicate(scope, depth - 1)
            return shrinkable("true", f"({pick(['', '', 'NOT '])}({left} {pick(['AND', 'AND', 'OR'])} {right}))")
        value, negation = self.value(scope, kind, depth - 1), pick(["", "", "NOT "])
        members = [self.literal(kind) for _ in range(pick([1, 3, 9]))] + ["NULL"] * self.chance(0.15)
        tests: list[Callable[[], str]] = [
            lambda: f"{value} {pick(COMPARISONS)} {self.literal(kind)}",
            lambda: f"{self.literal(kind)} {pick(COMPARISONS)} {value}",
            lambda: f"{value} {pick([*COMPARISONS, 'IS NOT DISTINCT FROM'])} {self.value(scope, kind, depth - 1)}",
            lambda: f"{value} {negation}IN ({', '.join(members)})",
            lambda: f"{value} {negation}BETWEEN {self.literal(kind)} AND {self.literal(kind)}",
            lambda: f"{value} IS {pick(['', 'NOT '])}NULL",
            lambda: f"{self.column(scope, 'string')} {negation}LIKE '{pick(['a%', '%1', '%1_2%', '_'])}'",
        ]
        return shrinkable("true", f"({pick(tests)()})")

    def outputs(self, scope: Scope, columns: list[str], is_large: bool) -> str:
        """Selective columns stay so in a large relation, which keeps the joins above it small."""

        def output(column: str) -> str:
            is_kept = self.chance(0.7) or (is_large and column in SELECTIVE)
            own = scope.use(self.rng.choice(list(scope.inputs)), column)
            return own if is_kept else self.value(scope, family(column), 2)

        return ", ".join(f"{output(column)} AS {column}" for column in columns)

    def source(self, scope: Scope, alias: str, depth: int, is_large: bool) -> str:
        """Call this last, once the scope knows all the columns that are asked of the input."""
        table = self.rng.choice(LARGE_TABLES) if is_large else SMALL_TABLE
        if depth <= 0 or self.chance(0.25):
            return f"{table} {alias}"
        return (
            shrinkable(table, f"({self.relation(sorted(scope.inputs[alias] or {'id'}), depth, is_large)})")
            + f" {alias}"
        )

    def relation(self, columns: list[str], depth: int, is_large: bool) -> str:
        forms = [self.filter, self.join, self.join, self.subquery, self.group, self.window, self.top, self.combine]
        sql = self.rng.choice([*forms, self.shared])(columns, depth - 1, is_large)
        self.relations.append((sql, columns))
        return sql

    def only_source(self, scope: Scope, depth: int, is_large: bool) -> str:
        where = f" WHERE {self.predicate(scope, 1)}" if self.chance(0.3) else ""
        return self.source(scope, next(iter(scope.inputs)), depth, is_large) + where

    def filter(self, columns: list[str], depth: int, is_large: bool) -> str:
        scope = self.scope(1)
        outputs, where = self.outputs(scope, columns, is_large), self.predicate(scope, 2)
        return f"SELECT {outputs} FROM {self.source(scope, next(iter(scope.inputs)), depth, is_large)} WHERE {where}"

    def link(self, scope: Scope, are_both_large: bool) -> str:
        """A condition between a scope's two inputs."""
        (left, right), terms = scope.inputs, []
        for at in range(self.rng.choice([1, 1, 1, 2] if are_both_large else [0, 1, 1, 2])):
            is_selective = are_both_large and at == 0
            column = self.rng.choice(SELECTIVE if is_selective else list(COLUMNS))
            alike = [other for other in COLUMNS if family(other) == family(column) == "key"]
            equals = "IS NOT DISTINCT FROM" if not is_selective and self.chance(0.2) else "="
            terms.append(f"({scope.use(left, column)} {equals} {scope.use(right, self.rng.choice([column, *alike]))})")
        if not terms or self.chance(0.3):
            terms.append(self.predicate(scope, 1))
        return " AND ".join(terms)

    def sizes(self, is_large: bool) -> tuple[bool, bool]:
        return (
            self.rng.choice([(True, True), (True, True), (True, False), (False, True)]) if is_large else (False, False)
        )

    def join(self, columns: list[str], depth: int, is_large: bool) -> str:
        scope, sizes = self.scope(2), self.sizes(is_large)
        # A small input's rows repeat in the result, so they give no selective column.
        large = Scope({alias: used for (alias, used), size in zip(scope.inputs.items(), sizes) if size == is_large})
        outputs = ", ".join(self.outputs(large if name in SELECTIVE else scope, [name], is_large) for name in columns)
        on = self.link(scope, all(sizes))
        where = f" WHERE {self.predicate(scope, 1)}" if self.chance(0.3) else ""
        left, right = (
            self.source(scope, alias, depth if size else min(depth, 1), size)
            for alias, size in zip(scope.inputs, sizes)
        )
        return f"SELECT {outputs} FROM {left} {self.rng.choice(JOINS)} {right} ON {on}{where}"

    def subquery(self, columns: list[str], depth: int, is_large: bool) -> str:
        both, is_inner_large, pick = self.scope(2), is_large and self.chance(0.6), self.rng.choice
        outer, inner = (Scope({alias: used}) for alias, used in both.inputs.items())
        outputs, kind = self.outputs(outer, columns, is_large), family(pick(list(COLUMNS)))
        own, theirs = self.value(outer, kind, 1), self.value(inner, kind, 1)
        form = pick(["exists", "in", "scalar"])
        where = self.link(both, is_inner_large) if form == "exists" or self.chance(0.5) else self.predicate(inner, 1)
        if not is_large and self.chance(0.4):
            # A second level, which reads both of the levels above it.
            alias = next(iter(self.scope(1).inputs))
            links = " AND ".join(self.link(Scope({**above.inputs, alias: set()}), False) for above in (outer, inner))
            where += f" AND {pick(['', 'NOT '])}EXISTS (SELECT 1 FROM {SMALL_TABLE} {alias} WHERE {links})"
        rest = f"FROM {self.source(inner, next(iter(inner.inputs)), min(depth, 1), is_inner_large)} WHERE {where}"
        test = {
            "exists": f"{pick(['', 'NOT '])}EXISTS (SELECT 1 {rest})",
            "in": f"{own} {pick(['', 'NOT '])}IN (SELECT {theirs} {rest})",
            "scalar": pick(
                [f"{own} {pick(COMPARISONS)} (SELECT max({theirs}) {rest})", f"(SELECT count({theirs}) {rest}) < 2"]
            ),
        }[form]
        test = pick([test, test, f"({test}) OR {self.predicate(outer, 0)}", f"({test}) IS NULL"])
        return f"SELECT {outputs} FROM {self.source(outer, next(iter(outer.inputs)), depth, is_large)} WHERE {test}"

    def aggregate(self, scope: Scope, column: str, over: str = "") -> str:
        kind, pick = family(column), self.rng.choice
        own = scope.use(next(iter(scope.inputs)), column)
        value = own if column in SELECTIVE else self.value(scope, kind, 1)
        distinct = "DISTINCT " if not over and self.chance(0.3) else ""
        rest = (f" FILTER (WHERE {self.predicate(scope, 0)})" if not over and self.chance(0.15) else "") + over
        calls = [f"min({value}){rest}", f"max({value}){rest}"]
        if kind in ("decimal", "double"):
            calls += [f"sum({distinct}{value}){rest}"] * 2
        if kind == "int":
            counted = self.value(scope, family(pick(list(COLUMNS))), 1)
            totals = [
                f"sum({distinct}{self.column(scope, pick(['int', 'key']))} % 100000)",
                "count(*)",
                f"count({distinct}{counted})",
            ]
            calls += [f"CAST({total}{rest} % 10007 AS INT)" for total in totals * 2]
        return pick(calls)

    def group(self, columns: list[str], depth: int, is_large: bool) -> str:
        scope, pick = self.scope(1), self.rng.choice
        alias = next(iter(scope.inputs))
        keys = sorted(
            {column for column in columns if self.chance(0.3)} | set(self.some_columns(2)[self.chance(0.4) :])
        )
        named = [scope.use(alias, key) for key in keys]
        outputs = [f"{alias}.{column}" if column in keys else self.aggregate(scope, column) for column in columns]
        listed = ", ".join(named)
        groupings = [listed] * 4 + [f"ROLLUP({listed})", f"GROUPING SETS (({listed}), ({', '.join(named[1:])}))"]
        groupings += [f"CUBE({listed})"] * (len(keys) < 3)
        tail = f" GROUP BY {pick(groupings)}" if keys else ""
        tail += f" HAVING count(*) {pick(['>', '<'])} 2" if self.chance(0.15) else ""
        selected = ", ".join(f"{output} AS {column}" for output, column in zip(outputs, columns))
        return f"SELECT {selected} FROM {self.only_source(scope, depth, is_large)}{tail}"

    def order(self, keys: list[str]) -> str:
        pick = self.rng.choice
        return ", ".join(f"{key} {pick(['ASC', 'DESC'])} NULLS {pick(['FIRST', 'LAST'])}" for key in keys)

    def window(self, columns: list[str], depth: int, is_large: bool) -> str:
        scope, pick = self.scope(1), self.rng.choice
        alias = next(iter(scope.inputs))
        keys = [scope.use(alias, key) for key in self.some_columns(2)]
        partition = f"PARTITION BY {', '.join(keys)} " if self.chance(0.7) else ""
        # Functions of a row's position need an order in which only rows that look alike can tie.
        total = self.order([scope.use(alias, key) for key in dict.fromkeys(self.some_columns(1) + columns)])
        by_value = self.order([scope.use(alias, pick(["dense", "few", "price", "run", "ratio"]))])
        bounds = [
            "UNBOUNDED PRECEDING",
            "5 PRECEDING",
            "1 PRECEDING",
            "CURRENT ROW",
            "2 FOLLOWING",
            "UNBOUNDED FOLLOWING",
        ]

        def frame() -> str:
            start = self.rng.randrange(5)
            return f"BETWEEN {bounds[start]} AND {bounds[self.rng.randint(max(start, 1), 5)]}"

        def call(column: str) -> str:
            own, peers = f"{alias}.{column}", f" OVER ({partition}ORDER BY {by_value})"
            ordered = f" OVER ({partition}ORDER BY {total})"
            framed = f" OVER ({partition}ORDER BY {total} ROWS {frame()})"
            nulls = pick(["", " IGNORE NULLS"])
            calls = [
                self.aggregate(scope, column, pick([peers, f" OVER ({partition})"])),
                self.aggregate(scope, column, f" OVER ({partition}ORDER BY {by_value} RANGE {frame()})"),
                f"{pick(['min', 'max'])}({own}){framed}",
                f"{pick(['first_value', 'last_value'])}({own}{nulls}){framed}",
                f"{pick(['lag', 'lead'])}({own}, {pick([1, 3])}){ordered}",
            ]
            if family(column) in ("decimal", "double"):
                calls.append(f"sum({own}){framed}")
            if family(column) == "int":
                ranks = [f"rank(){peers}", f"dense_rank(){peers}", f"row_number(){ordered}", f"ntile(7){ordered}"]
                calls += [f"CAST({rank} % 10007 AS INT)" for rank in ranks]
            return pick(calls)

        # Two calls could break ties differently, so there is one.
        chosen = pick([column for column in columns if column not in SELECTIVE or not is_large] or [""])
        outputs = [f"{call(column) if column == chosen else f'{alias}.{column}'} AS {column}" for column in columns]
        return f"SELECT {', '.join(outputs)} FROM {self.only_source(scope, depth, is_large)}"

    def top(self, columns: list[str], depth: int, is_large: bool) -> str:
        scope, pick = self.scope(1), self.rng.choice
        outputs = self.outputs(scope, columns, is_large)
        order = self.order([str(place) for place in self.rng.sample(range(1, len(columns) + 1), len(columns))])
        limit = f"LIMIT {pick([1, 7, 100, self.rows // 3, 300_000])}{pick(['', '', ' OFFSET 3'])}"
        source = self.only_source(scope, depth, is_large)
        return f"SELECT {pick(['', '', 'DISTINCT '])}{outputs} FROM {source} ORDER BY {order} {limit}"

    def shared(self, columns: list[str], depth: int, is_large: bool) -> str:
        """A CTE that is read twice, for different columns."""
        scope = self.scope(2)
        (left, right), name = scope.inputs, f"c{self.aliases}"
        outputs, on = self.outputs(scope, columns, is_large), self.link(scope, is_large)
        scope.inputs[left] |= scope.inputs[right]
        definition = f"SELECT * FROM {self.source(scope, left, depth if is_large else min(depth, 1), is_large)}"
        body = f"SELECT {outputs} FROM {name} {left} {self.rng.choice(JOINS)} {name} {right} ON {on}"
        return f"SELECT * FROM (WITH {name} AS ({definition}) {body}) w"

    def combine(self, columns: list[str], depth: int, is_large: bool) -> str:
        left, right = (
            f"({self.relation(columns, max(depth, 1), size)})" if depth > 0 else self.filter(columns, 0, size)
            for size in self.sizes(is_large)
        )
        operator = self.rng.choice(
            ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"]
        )
        return shrinkable(left, f"{left} {operator} {right}")


def as_text(column: str) -> str:
    """Text that both engines spell alike."""
    spelled = {"decimal": f"CAST({column} * 100 AS DECIMAL(38,0))", "double": f"CAST({column} * 4 AS BIGINT)"}
    return f"coalesce(lower(CAST({spelled.get(family(column), column)} AS STRING)), '?')"


def checksum(sql: str, columns: list[str]) -> str:
    texts = [f"coalesce({column}, '?')" if family(column) == "string" else as_text(column) for column in columns]
    joined = " || '|' || ".join(texts)
    return f"SELECT count(*), sum(digest({joined})) FROM ({sql}) q"


def cell(value: object, kind: str) -> str:
    if value is None or value == "NULL":
        return "NULL"
    if kind in ("decimal", "double"):
        return f"{Decimal(str(value)) + 0:.4f}"
    return str(value).lower() if kind == "boolean" else str(value)


@dataclass
class Engines:
    duck: duckdb.DuckDBPyConnection
    many: Skep
    one: Skep
    by_checksum: bool
    unanswered_by_duckdb: int = 0

    def statement(self, sql: str, columns: list[str]) -> str:
        return checksum(plain(sql), columns) if self.by_checksum else plain(sql)

    def answer(self, mode: str, sql: str, columns: list[str]) -> Counter[tuple[str, ...]] | str:
        statement = self.statement(sql, columns)
        if mode == "duckdb":
            timer = threading.Timer(self.many.timeout, self.duck.interrupt)
            timer.start()
            try:
                rows: Rows | str = self.duck.execute(statement).fetchall()
            except duckdb.Error as error:
                rows = f"error: {error}"
            finally:
                timer.cancel()
        else:
            skep = self.one if mode == "one thread" else self.many
            for setting, (value, _) in MODES[mode].items():
                skep.must(f"SET {setting}={value}")
            rows = skep.run(statement)
            for setting, (_, usual) in MODES[mode].items():
                skep.must(f"SET {setting}={usual}")
        kinds = ["int", "int"] if self.by_checksum else [family(column) for column in columns]
        return rows if isinstance(rows, str) else Counter(tuple(map(cell, row, kinds)) for row in rows)

    def fault(self, sql: str, columns: list[str], modes: list[str]) -> tuple[str, str] | None:
        """The first mode that fails or differs, and how. Where DuckDB fails, the cached run is the standard."""
        expected = self.answer("duckdb", sql, columns)
        if isinstance(expected, str):
            self.unanswered_by_duckdb += 1
            expected = self.answer("cached", sql, columns)
        if isinstance(expected, str):
            return "cached", expected
        for mode in modes:
            got = self.answer(mode, sql, columns)
            if isinstance(got, str):
                return mode, got
            if got != expected:
                return mode, f"wrong: lacks {list(expected - got)[:3]}, adds {list(got - expected)[:3]}"
        return None


def shrink(engines: Engines, relations: list[tuple[str, list[str]]], mode: str, fault: str) -> tuple[str, str]:
    """The smallest statement found that fails in the same way, and its fault."""

    def fails(sql: str, columns: list[str]) -> bool:
        nonlocal fault
        found = engines.fault(sql, columns, [mode])
        if found is None or found[1].partition(":")[0] != fault.partition(":")[0]:
            return False
        fault = found[1]
        return True

    if fault.startswith("timeout"):
        return engines.statement(*relations[-1]), fault
    sql, columns = next((relation for relation in relations if fails(*relation)), relations[-1])
    while found := min(marks(sql), default=None):
        start, middle, end = found
        simpler = sql[:start] + sql[start + 1 : middle] + sql[end + 1 :]
        sql = simpler if fails(simpler, columns) else sql[:start] + sql[middle + 1 : end] + sql[end + 1 :]
    return engines.statement(sql, columns), fault


def compare(arguments: argparse.Namespace, folder: Path) -> int:
    duck = duckdb.connect(config={"threads": 1})
    duck.execute(DIGESTS["duckdb"])
    many, one = (Skep(arguments.skep, folder / "warehouse", threads, arguments.timeout) for threads in (4, 1))
    try:
        rng, rows = random.Random(arguments.seed), arguments.rows
        for name, count in zip([*LARGE_TABLES, SMALL_TABLE], [rows, rows * 2 // 7 + 1, min(rows, SMALL_ROWS)]):
            create_table(rng, name, count, duck, many, folder)
        if arguments.keep:
            duck.execute(f"EXPORT DATABASE '{folder / 'duckdb'}' (FORMAT parquet)")
        engines, faults = Engines(duck, many, one, rows > MOST_PRINTED_ROWS), 0
        for number in range(arguments.first, arguments.first + arguments.queries):
            generator = Generator(random.Random(f"{arguments.seed} {number}"), rows)
            columns = generator.some_columns(4)
            sql = generator.relation(columns, generator.rng.randint(1, 3), generator.chance(0.8))
            if found := engines.fault(sql, columns, arguments.modes):
                faults += 1
                statement, fault = shrink(engines, generator.relations, *found)
                print(f"-- query {number}, {found[0]}, {fault}\n{statement};\n", flush=True)
        summary = f"{faults} of {arguments.queries} queries differ (seed {arguments.seed}, {rows} rows)"
        print(f"{summary}; DuckDB gave no answer to {engines.unanswered_by_duckdb} statements")
        return faults
    finally:
        many.stop()
        one.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skep", type=Path, default=Path("target/release/skep"), help="the binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rows", type=int, default=40, help="in the largest table")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the number of the first query")
    parser.add_argument("--modes", nargs="+", choices=list(MODES), help="all, but for 'no rules' on large tables")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one statement")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the tables")
    arguments = parser.parse_args()
    # Without the rules, a join compares every pair of rows.
    usual_modes = [mode for mode in MODES if mode != "no rules" or arguments.rows <= MOST_PRINTED_ROWS]
    arguments.modes = arguments.modes or usual_modes
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=not arguments.keep)
        faults = compare(arguments, folder)
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
