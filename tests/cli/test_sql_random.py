"""Random join queries, against DuckDB. SQL_SEEDS=N tries more of them."""

import datetime
import os
import random
from collections import Counter
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLES = ["p", "q", "r"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
START = datetime.datetime(2024, 1, 30)


def make_table(rng, name):
    rows = rng.choice([0, 3, 25, 40, 40, 60])

    def column(values, kind):
        return pa.array(
            [rng.choice(values) if rng.random() > 0.15 else None for _ in range(rows)], kind
        )

    words = column(["", "a", "b", "B", "it's", "é"], pa.string())
    table = pa.table(
        {
            "id": pa.array(rng.sample(range(100), rows), pa.int64()),
            "k": column(range(7), rng.choice([pa.int16(), pa.int32(), pa.int64()])),
            "n": column(range(-9, 20), pa.int64()),
            "x": column([i / 4 for i in range(-8, 24)], pa.float64()),
            "m": column([Decimal(i) / 4 for i in range(-8, 24)], pa.decimal128(7, 2)),
            "s": words.dictionary_encode() if name == "q" else words,
            "t": column(
                [START + datetime.timedelta(hours=6 * i) for i in range(20)],
                pa.timestamp(rng.choice(["ms", "us"])),
            ),
            "d": column([START.date() + datetime.timedelta(i) for i in range(9)], pa.date32()),
        }
    )
    pq.write_table(table, f"{name}.parquet", row_group_size=16)


class Writer:
    """Writes one query."""

    def __init__(self, rng):
        self.rng = rng
        self.pick = rng.choice
        self.inner_names = ["y", "u"]
        self.may_nest = False

    def subquery(self, outer, make):
        """`make` gets the inner table's name, and the text from FROM on."""
        inner = self.inner_names.pop()
        tests = [f"{inner}.k = {self.pick(outer)}.k"] * self.pick([0, 1, 1])
        tests += [self.test(self.pick([[inner], [inner, *outer]]))] * self.pick([0, 1])
        where = f"WHERE {' AND '.join(tests)}" if tests else ""
        return make(inner, f"FROM {self.pick(TABLES)} {inner} {where}")

    def nested_number(self, names):
        value = self.pick("knx")
        forms = [f"{f}({{0}}.{value}) {{1}}" for f in ("sum", "max", "count")]
        forms.append(f"{{0}}.{value} {{1}} ORDER BY {{0}}.id LIMIT 1")
        return self.subquery(names, f"(SELECT {self.pick(forms)})".format)

    def nested_test(self, names):
        value, sign = f"{self.pick(names)}.{self.pick('kn')}", self.pick(COMPARISONS)
        heads = ["EXISTS", "NOT EXISTS", f"{value} IN", f"{value} NOT IN"]
        head = self.pick([*heads, f"{value} {sign} ANY", f"{value} {sign} ALL"])
        return self.subquery(names, f"{head} (SELECT {{0}}.{self.pick('kn')} {{1}})".format)

    def nests(self):
        return self.may_nest and self.inner_names and self.rng.random() < 0.25

    def number(self, names, depth=1):
        if depth > 1 and self.nests():
            return self.nested_number(names)
        if depth == 0 or self.rng.random() < 0.6:
            return f"{self.pick(names)}.{self.pick('kknnxm')}"
        a, b = self.number(names, depth - 1), self.number(names, depth - 1)
        return self.pick(
            [
                f"({a} {self.pick('+-*')} {b})",
                f"({a} + {self.pick([1, 2, 0.5])})",
                f"abs({a})",
                f"-({a})",
                f"{self.pick(['least', 'greatest', 'nullif'])}({a}, {b})",
                f"coalesce({a}, {b})",
                f"({self.pick(names)}.n % 4)",
                f"CASE WHEN {self.test(names, 0)} THEN {a} {self.pick(['', f'ELSE {b}'])} END",
            ]
        )

    def test(self, names, depth=1):
        if self.nests():
            return self.nested_test(names)
        one, negation = self.pick(names), self.pick(["", "NOT "])
        if depth > 0 and self.rng.random() < 0.35:
            a, b = self.test(names, depth - 1), self.test(names, depth - 1)
            return f"{negation}({a} {self.pick(['OR', 'OR', 'AND'])} {b})"
        sign = self.pick(COMPARISONS)
        return self.pick(
            [
                f"{self.number(names, depth)} {sign} {self.number(names, depth)}",
                f"{self.number(names, depth)} {sign} {self.pick([0, 3, 5, 2.5])}",
                f"{one}.{self.pick('kst')} IS {negation}NULL",
                f"{one}.k {negation}IN (1, 2, {self.pick(['5', 'NULL', one + '.n'])})",
                f"{one}.s {negation}{self.pick(['', 'I'])}LIKE '{self.pick(['b%', '_', '%s'])}'",
                f"{one}.k IS {negation}DISTINCT FROM {self.pick(names)}.n",
                f"{one}.n {negation}BETWEEN -2 AND 12",
                f"{one}.s {sign} " + self.pick(["'a'", f"{self.pick(names)}.s"]),
                f"{one}.{self.pick('td')} {sign} DATE '2024-02-02'",
            ]
        )

    def band(self, a, b):
        low, high = self.rng.randint(-2, 4), self.rng.randint(-1, 5)
        less = self.pick(["<", "<="])
        c = self.pick("nnxm")
        return self.pick(
            [
                f"{b}.{c} BETWEEN {a}.{c} - {abs(low)} AND {a}.{c} + {high}",
                f"{a}.{c} + {low} {less} {b}.{c} AND {b}.{c} - {high}.5 {less} {a}.{c}",
                f"abs({a}.{c} - {b}.{c}) {less} {high}",
                f"{a}.t {less} {b}.t AND {b}.t {less} {a}.t + INTERVAL '{6 * abs(high)} hours'",
                f"{a}.d - {b}.d BETWEEN {low} AND {high}",
                f"{b}.t BETWEEN {a}.d AND {a}.d + INTERVAL 1 DAY",
            ]
        )

    def condition(self, earlier, new):
        a, b = self.rng.sample([self.pick(earlier), new], 2)
        keys = [f"{a}.k = {b}.k"] * 4 + [
            f"{a}.s = {b}.s",
            f"{a}.k + 1 = {b}.n",
            f"{a}.n = {b}.x",
            f"{a}.m = {b}.k",
            f"{a}.d IS NOT DISTINCT FROM {b}.d",
            f"({a}.k = {b}.k AND {a}.n > 3 OR {b}.k = {a}.k AND {b}.x < 2)",
        ]
        parts = self.rng.sample(keys, self.pick([0, 1, 1, 1, 1, 2]))
        if self.rng.random() < 0.3:
            parts.append(self.band(a, b))
        if self.rng.random() < 0.2:
            parts.append("{0}.{2} {3} {1}.{2}".format(a, b, self.pick("nxs"), self.pick("<>")))
        while not parts or self.rng.random() < 0.35:
            parts.append(self.test(self.pick([[a], [b], [*earlier, new]])))
        return " AND ".join(parts)

    def table(self):
        name = self.pick([*TABLES, "p", "w"])
        if self.rng.random() < 0.8:
            return name
        return self.pick(
            [
                f"(SELECT * FROM {name} z WHERE {self.test(['z'])})",
                f"(SELECT id, coalesce(k, 1) AS k, n + 1 AS n, x, m, s, t, d FROM {name})",
                f"(SELECT * FROM {name} ORDER BY id DESC LIMIT 12 OFFSET 1)",
                f"(SELECT * FROM {name} QUALIFY rank() OVER (PARTITION BY k ORDER BY n) < 4)",
                f"(SELECT * FROM {name} {self.pick(['UNION', 'EXCEPT', 'INTERSECT ALL'])}"
                f" SELECT * FROM {name} z WHERE {self.test(['z'])})",
            ]
        )

    def source(self):
        names, text = ["a"], f"{self.table()} a"
        for new in "bcd"[: self.pick([1, 1, 1, 2, 2, 3])]:
            kind = self.pick(["", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "ASOF"])
            on = self.condition(names, new)
            if kind == "ASOF":
                kind = self.pick(["ASOF", "ASOF LEFT"])
                on = f"a.k = {new}.k AND a.id {self.pick(COMPARISONS[2:])} {new}.id"
            text += f" {kind} JOIN {self.table()} {new} ON {on}"
            names += [] if kind in ("SEMI", "ANTI") else [new]
        if self.rng.random() < 0.15:
            on = self.condition(names, "e")
            return [*names, "e"], f"{text}, {self.table()} e WHERE {on}"
        self.may_nest = True
        return names, text + (f" WHERE {self.test(names)}" if self.rng.random() < 0.6 else "")

    def query(self):
        names, source = self.source()
        values = [self.number(names, 2), f"{self.pick(names)}.{self.pick('sstd')}"]
        shape = self.pick(["rows", "rows", "distinct", "groups", "groups", "total", "count"])
        items, rest = [f"{name}.id" for name in names] + values, ""
        self.may_nest = False
        if shape == "rows" and self.rng.random() < 0.4:
            one, frame = self.pick(names), self.pick(["", "RANGE 3 PRECEDING"])
            items.append(f"sum({one}.x) OVER (PARTITION BY {one}.s ORDER BY {one}.n {frame})")
        elif shape == "distinct":
            items = values
        elif shape == "count":
            items = ["count(*)"]
        elif shape != "rows":
            items = self.rng.sample(values, self.pick([1, 2])) if shape == "groups" else []
            if items:
                rest = f"GROUP BY {', '.join(map(str, range(1, len(items) + 1)))}"
            functions = self.rng.sample(["sum(", "min(", "max(", "count(", "count(DISTINCT "], 3)
            items += [f"{function}{self.number(names)})" for function in functions]
            items += ["count(*)", f"max({self.pick(names)}.s)", f"avg({self.pick(names)}.x)"]
            rest += self.pick(["", "", " HAVING count(*) > 2"])
        if ordered := self.rng.random() < 0.4:
            places = self.rng.sample(range(len(items)), len(items))
            ways = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
            rest += " ORDER BY " + ", ".join(
                self.pick([f"c{i}", str(i + 1)]) + self.pick(ways) for i in places
            )
            rest += self.pick(["", " LIMIT 9"])
        listed = ", ".join(f"{item} AS c{i}" for i, item in enumerate(items))
        common = f"WITH w AS (SELECT * FROM r z WHERE {self.test(['z'])})"
        distinct = "DISTINCT" if shape == "distinct" else ""
        return f"{common} SELECT {distinct} {listed} FROM {source} {rest}", ordered


@pytest.mark.parametrize("seed", range(int(os.environ.get("SQL_SEEDS", "20"))))
def test_twenty_queries_agree_with_duckdb(tenon, seed):
    rng = random.Random(seed)
    database = duckdb.connect(config={"threads": 1})
    for name in TABLES:
        make_table(rng, name)
        database.read_parquet(f"{name}.parquet").create_view(name)
    tables = " ".join(f"--table {name}={name}.parquet" for name in TABLES)
    for turn in range(20):
        query, ordered = Writer(rng).query()
        wanted = database.sql(query).fetchall()
        got = [tuple(row.values()) for row in tenon.sql(query, tables).to_pylist()]
        assert got == wanted if ordered else Counter(got) == Counter(wanted), query
        if turn % 4 == 0:
            assert int(tenon(["sql", query, *tables.split(), "--count"]).stdout) == len(got), query
