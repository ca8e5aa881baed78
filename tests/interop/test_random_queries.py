"""Seeded queries that nest correlated subqueries in joins, groups, windows and limits, against DuckDB."""

import random
from collections import Counter, defaultdict

import duckdb
import pytest

TABLES = "rst"
COLUMNS = "abc"


class Queries:
    """Every query has the integer columns a, b and c. `own` and `outer` are the aliases in sight."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aliases = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def sometimes(self, chance):
        return self.random.random() < chance

    def alias(self):
        self.aliases += 1
        return f"x{self.aliases}"

    def table(self, name):
        values = ("0", "1", "1", "2", "3", "4", "CAST(NULL AS INT)")
        rows = [", ".join(self.pick(*values) for _ in COLUMNS) for _ in range(self.random.randint(3, 7))]
        return f"CREATE TABLE {name} AS SELECT * FROM (VALUES ({'), ('.join(rows)})) v(a, b, c)"

    def column(self, own, outer=()):
        return f"{self.pick(*(outer if outer and self.sometimes(0.35) else own))}.{self.pick(*COLUMNS)}"

    def value(self, own, outer, depth):
        if depth == 0 or self.sometimes(0.85):
            x, y = self.column(own, outer), self.column(own, outer)
            return self.pick(x, x, x, "2", f"({x} + {y})", f"coalesce({x}, 1)")
        source, inner = self.source(own + outer, depth - 1)
        x = self.column(inner)
        if self.sometimes(0.25):
            return f"(SELECT {x} {source} ORDER BY {x} DESC LIMIT 1)"
        total = self.pick("count(*)", "count(*) + 1", f"count(DISTINCT {x})", f"max({x})", f"sum({x})")
        return f"(SELECT {total} {source} {self.pick('', '', '', 'HAVING count(*) < 2')})"

    def condition(self, own, outer, depth):
        negation = self.pick("", "NOT")
        match self.pick("key", "key", "compare", "compare", "or", *(["exists", "in"] if depth else [])):
            case "key":
                return f"{self.column(own)} = {self.column(outer or own)}"
            case "compare":
                sign = self.pick("=", "<", ">=", "<>", "IS NOT DISTINCT FROM")
                return f"({self.value(own, outer, depth)} {sign} {self.value(own, outer, depth)})"
            case "or":
                return f"({self.condition(own, outer, depth)} OR {self.column(own, outer)} IS NULL)"
            case "exists":
                return f"{negation} EXISTS ({self.query(own + outer, depth - 1)})"
        inner = self.query(own + outer, depth - 1)
        return f"{self.column(own, outer)} {negation} IN (SELECT a FROM ({inner}) {self.alias()})"

    def relation(self, outer, depth):
        return f"({self.query(outer, depth - 1)})" if depth and self.sometimes(0.3) else self.pick(*TABLES)

    def source(self, outer, depth):
        """FROM and WHERE, and the aliases that they bring into sight."""
        own = [self.alias()]
        text = f"FROM {self.relation(outer, depth)} {own[0]}"
        while len(own) < 3 and self.sometimes(0.3):
            right = self.alias()
            if depth and self.sometimes(0.25):
                kind = self.pick("INNER", "LEFT")
                text += f" {kind} JOIN LATERAL ({self.query(own + outer, depth - 1)}) {right} ON true"
            else:
                kind = self.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
                on = f"{self.column(own)} {self.pick('=', '=', '<')} {self.column([right])}"
                text += f" {kind} JOIN {self.relation(outer, depth)} {right} ON {on}"
            if kind not in ("SEMI", "ANTI"):
                own.append(right)
        terms = [self.condition(own, outer, depth) for _ in range(self.pick(0, 1, 1, 2))]
        return text + (" WHERE " + " AND ".join(terms) if terms else ""), own

    def query(self, outer, depth):
        if depth and self.sometimes(0.1):
            operation = f"{self.pick('UNION', 'EXCEPT', 'INTERSECT')} {self.pick('', 'ALL')}"
            return f"({self.query(outer, depth - 1)}) {operation} ({self.query(outer, depth - 1)})"
        if depth and self.sometimes(0.05):
            name = self.alias()
            reader = f"SELECT p.a, q.b, p.c FROM {name} p LEFT JOIN {name} q ON p.a = q.c"
            return f"WITH {name} AS ({self.query(outer, depth - 1)}) {reader}"
        source, own = self.source(outer, depth)
        x, y, z = (self.column(own) for _ in COLUMNS)
        if self.sometimes(0.3):
            return self.pick(
                f"SELECT {x} AS a, count(*) AS b, max({y}) AS c {source} GROUP BY {x}",
                f"SELECT count(*) AS a, min({x}) AS b, sum({y}) AS c {source}",
                f"SELECT {x} AS a, rank() OVER (ORDER BY {y}) AS b, "
                f"sum({x}) OVER (PARTITION BY {z}) AS c {source}",
            )
        items = ", ".join(f"{self.value(own, outer, depth)} AS {name}" for name in COLUMNS)
        limit = f"ORDER BY 1, 2 DESC, 3 LIMIT 2 OFFSET {self.pick(0, 1)}" if self.sometimes(0.15) else ""
        return f"SELECT {self.pick('', '', 'DISTINCT')} {items} {source} {limit}"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("disabled_rules", ["", "all"])
def test_answers_match_duckdb(tarn, seed, disabled_rules):
    make = Queries(seed)
    setup = [make.table(name) for name in TABLES]
    peer = duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc"})
    peer.sql(";".join(setup))
    queries = [query for _ in range(100) if len(query := make.query([], 2)) < 800]
    numbered = [f"SELECT {number} AS n, * FROM ({query})" for number, query in enumerate(queries)]
    (tarn.folder / "queries.sql").write_text(";\n".join(setup + numbered))

    answers = defaultdict(Counter)
    setting = f"tarn.optimizer.disabledRules={disabled_rules}"
    for row in tarn.rows("sql", "-f", "queries.sql", "--conf", setting):
        answers[row["n"]][row["a"], row["b"], row["c"]] += 1
    assert len(answers) > len(queries) / 3
    for number, query in enumerate(queries):
        assert answers[number] == Counter(peer.sql(query).fetchall()), query
