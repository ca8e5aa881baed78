"""Queries that mean the same in Spark's dialect and in DuckDB's, and whose answer is one multiset of rows.

A query is a function of a list of choices, where 0 is always the simplest. Shrinking it shrinks the query.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from generated.tables import COLUMNS, SMALL_TABLES, TEXTS

T = TypeVar("T")
Scope = list[tuple[str, str]]  # each column's name and kind

KINDS = ["int", "text", "exact", "real", "day", "flag", "wide"]
LITERALS = {
    "int": ["1", "0", "2", "3", "7", "-1", "15", "CAST(NULL AS INT)"],
    "wide": ["CAST(7 AS BIGINT)", "2147483648", "9223372036854775807"],
    "real": [f"CAST('{text}' AS DOUBLE)" for text in ("1.5", "0", "NaN", "-Infinity")],
    # One scale: DuckDB widens a sum to 38 digits, so a UNION rounds the other side to the sum's scale.
    "exact": ["1.25", "0.00", "5.50", "-0.75"],
    "text": [f"'{text}'" for text in ("", *TEXTS)],
    "flag": ["true", "false", "CAST(NULL AS BOOLEAN)"],
    "day": ["DATE '2027-01-01'", "DATE '2026-12-25'"],
}
# In a form, each {kind} stands for an expression of that kind.
FORMS = {
    "int": [
        "({int} + {int})",
        "({int} - {int})",
        "({int} % 3)",
        "abs({int})",
        "length({text})",
        "year({day})",
    ],
    "exact": ["({exact} + {exact})", "({exact} - {int})", "abs({exact})"],
    "text": ["({text} || {text})", "substring({text}, 2, 3)", "lower({text})", "CAST({int} AS STRING)"],
    "real": ["(-({real}))"],
}
COMPARISONS = ["=", "<", "<>", "<>", ">=", ">=", "<=", ">", "IS NOT DISTINCT FROM"]
PATTERNS = ["a%", "%b%", "_", "%long", "%t_xt%"]
DIRECTIONS = ["ASC NULLS FIRST", "DESC NULLS LAST", "ASC NULLS LAST", "DESC NULLS FIRST"]
JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]


@dataclass
class Relation:
    text: str
    columns: Scope


class Generator:
    """Replays `choices`, and past their end draws from `chance`, or without one takes zeros."""

    def __init__(self, choices: Sequence[int], chance: random.Random | None = None) -> None:
        self.given, self.chance = iter(choices), chance
        self.choices: list[int] = []
        self.aliases = 0
        self.ctes: list[Relation] = []
        self.outer: Scope = []  # the columns of the queries around the one being made

    def below(self, count: int) -> int:
        choice = next(self.given, None)
        if choice is None:
            choice = self.chance.randrange(count) if self.chance else 0
        self.choices.append(choice % count)
        return choice % count

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def one_in(self, count: int) -> bool:
        return self.below(count) == count - 1

    def column(self, scope: Scope, kind: str) -> str:
        return self.pick([name for name, own in scope if own == kind] or LITERALS[kind])

    def leaf(self, scope: Scope, kind: str) -> str:
        return self.column([] if self.one_in(12) else scope, kind)

    def kind_in(self, scope: Scope) -> str:
        """Comparing literals alone mostly gives no rows, which checks little."""
        return self.pick(scope)[1] if scope and not self.one_in(12) else self.pick(KINDS)

    def value(self, scope: Scope, kind: str, depth: int) -> str:
        if depth <= 0 or not self.one_in(3):
            return self.leaf(scope, kind)
        if kind == "flag":
            return self.condition(scope, depth - 1)
        own = "{" + kind + "}"
        general = [f"coalesce({own}, {own})", f"CASE WHEN {{flag}} THEN {own} ELSE {own} END"]
        first, *holes = self.pick([*FORMS.get(kind, []), *general, f"nullif({own}, {own})"]).split("{")
        parts = (hole.split("}") for hole in holes)
        return first + "".join(self.value(scope, wanted, depth - 1) + after for wanted, after in parts)

    def comparison(self, left: Scope, right: Scope, depth: int) -> str:
        kind = self.kind_in(left)
        first, second = self.value(left, kind, depth), self.value(right, kind, depth)
        if first == second:
            second = self.value(right, kind, depth)
        return f"({first} {self.pick(COMPARISONS)} {second})"

    def condition(self, scope: Scope, depth: int) -> str:
        kind = self.kind_in(scope)

        def operand() -> str:
            return self.value(scope, kind, depth - 1)

        def literals() -> str:
            return ", ".join(self.pick(LITERALS[kind]) for _ in range(3))

        def connect(word: str) -> str:
            return f"({self.condition(scope, depth - 1)} {word} {self.condition(scope, depth - 1)})"

        options: list[Callable[[], str]] = [
            lambda: self.comparison(scope, [], depth - 1),
            lambda: self.comparison(scope, scope, depth - 1),
            lambda: f"({operand()} IS {self.pick(['NOT ', 'NOT ', ''])}NULL)",
            lambda: f"({operand()} {self.pick(['', 'NOT '])}IN ({literals()}))",
            lambda: f"({self.leaf(scope, 'text')} {self.pick(['', 'NOT '])}LIKE '{self.pick(PATTERNS)}')",
        ]
        if depth > 0:
            options += [lambda: connect("OR"), lambda: connect("AND"), lambda: connect("OR")]
            options.append(lambda: f"(NOT {self.condition(scope, depth - 1)})")
        return self.pick(options)()

    def key(self, left: Scope, right: Scope) -> str:
        shared = [kind for kind in KINDS if all(kind in dict(side).values() for side in (left, right))]
        kind = self.pick(["int", "int", "int", *shared])
        if self.one_in(5):
            return f"{self.value(left, kind, 1)} = {self.value(right, kind, 1)}"
        return f"{self.column(left, kind)} = {self.column(right, kind)}"

    def correlated(self, scope: Scope, make: Callable[[int], Relation], depth: int) -> Relation:
        """A relation that may read `scope`, at any depth within it."""
        before, self.outer = self.outer, self.outer + scope
        relation = make(depth)
        self.outer = before
        return relation

    def scalar(self, outer: Scope, kind: str, depth: int) -> str:
        inner = self.correlated(outer, self.source, depth - 1)
        rest = f"FROM {inner.text} WHERE {self.link(inner.columns, outer)}"
        value = self.leaf(inner.columns, kind)
        forms = [f"max({value}) {rest}", f"min({value}) {rest} HAVING count(*) < 3"]
        forms.append(f"{value} AS v {rest} ORDER BY v DESC NULLS LAST LIMIT 1")
        if kind == "int":
            forms += [f"count(*) + 1 {rest}", f"count(DISTINCT {value}) {rest} HAVING count(*) < 3"]
        return f"(SELECT {self.pick(forms)})"

    def link(self, inner: Scope, outer: Scope) -> str:
        links: list[Callable[[], str]] = [
            lambda: self.condition(inner, 0),
            lambda: self.key(inner, outer),
            lambda: f"{self.key(inner, outer)} AND {self.comparison(inner, outer, 0)}",
            lambda: f"({self.key(inner, outer)} OR {self.condition(inner + outer, 0)})",
        ]
        return self.pick(links)()

    def subquery_test(self, outer: Scope, depth: int) -> str:
        inner, kind = self.correlated(outer, self.source, depth - 1), self.pick(KINDS[:5])
        rest = f"FROM {inner.text} WHERE {self.link(inner.columns, outer)}"
        own, value = self.leaf(outer, kind), self.leaf(inner.columns, kind)
        return self.pick(
            [
                f"EXISTS (SELECT 1 {rest})",
                f"NOT EXISTS (SELECT 1 {rest})",
                f"{own} IN (SELECT {value} {rest})",
                f"{own} NOT IN (SELECT {value} {rest})",
                f"{own} < (SELECT max({value}) {rest})",
                f"(SELECT count(*) {rest}) <= 1",
            ]
        )

    def source(self, depth: int) -> Relation:
        tables = [Relation(name, list(COLUMNS.items())) for name in SMALL_TABLES]
        found = self.pick(tables + tables[:-1] * 2 + self.ctes * 8)  # the last table is nearly empty
        return self.derived(depth - 1) if depth > 0 and self.one_in(4) else self.aliased(found)

    def derived(self, depth: int) -> Relation:
        found = self.query(depth)
        return self.aliased(Relation(f"({found.text})", found.columns))

    def aliased(self, found: Relation) -> Relation:
        self.aliases += 1
        alias = f"r{self.aliases}"
        return Relation(f"{found.text} {alias}", [(f"{alias}.{name}", kind) for name, kind in found.columns])

    def joined(self, depth: int) -> Relation:
        left = self.source(depth)
        for _ in range(self.pick([0, 0, 0, 1, 1, 1, 2, 3] if depth > 1 else [0, 0, 0, 1])):
            if depth > 1 and self.one_in(6):
                right = self.correlated(left.columns, self.derived, depth - 2)
                text = f"{left.text} {self.pick(['INNER', 'LEFT'])} JOIN LATERAL {right.text} ON true"
                left = Relation(text, left.columns + right.columns)
                continue
            right, kind = self.source(depth - 1), self.pick(["INNER", "INNER", "LEFT", *JOINS])
            both = left.columns + right.columns
            on = (
                self.comparison(left.columns, right.columns, 0)
                if self.one_in(8)
                else self.key(left.columns, right.columns)
            )
            on += f" AND {self.condition(both, 1)}" if self.one_in(4) else ""
            columns = left.columns if kind in ("SEMI", "ANTI") else both
            left = Relation(f"{left.text} {kind} JOIN {right.text} ON {on}", columns)
        return left

    def aggregate(self, scope: Scope, kind: str) -> str:
        forms = ["min({})", "max({})"] + (["sum({})", "sum(DISTINCT {})"] if kind in ("int", "exact") else [])
        counted = self.leaf(scope, self.pick(KINDS))
        forms += ["count(*)", f"count({counted})", f"count(DISTINCT {counted})"] if kind == "int" else []
        forms += ["avg({})"] if kind == "int" else []
        call = self.pick(forms).replace("{}", self.value(scope, kind, 1))
        call += f" FILTER (WHERE {self.condition(scope, 0)})" if self.one_in(5) else ""
        # The last bit of a mean may differ, but not where the mean is a multiple of 1/64.
        return f"CAST(floor({call} * 64) AS BIGINT)" if call.startswith("avg") else call

    def window(self, scope: Scope, kind: str) -> str:
        """These frames take in all ties, so their order cannot matter."""
        value, partition = self.leaf(scope, kind), self.leaf(scope, self.pick(KINDS))
        over = f"OVER (PARTITION BY {partition} ORDER BY {value} {self.pick(['ASC', 'DESC'])} NULLS LAST"
        if kind == "int" and self.one_in(3):
            return f"{self.pick(['rank()', 'dense_rank()'])} {over})"
        frames = ["", " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"]
        frames += [" RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
        frames += [" RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING"] if kind == "int" else []
        function = self.pick(["max", "min", *(["count", "sum"] if kind == "int" else [])])
        return f"{function}({self.leaf(scope, kind)}) {over}{self.pick(frames)})"

    def listed(self, items: Scope, rest: str) -> Relation:
        text = ", ".join(f"{item} AS c{place}" for place, (item, _) in enumerate(items))
        return Relation(
            f"SELECT {text} FROM {rest}", [(f"c{place}", kind) for place, (_, kind) in enumerate(items)]
        )

    def ranked(self, source: Relation) -> Relation:
        """The first rows of each group. Where ties are numbered by chance, only the keys are shown."""
        partition = [self.pick(source.columns) for _ in range(self.pick([1, 1, 2, 0]))]
        order = [self.pick(source.columns) for _ in range(self.pick([1, 1, 2]))]
        over = "PARTITION BY " + ", ".join(name for name, _ in partition) if partition else ""
        over += " ORDER BY " + ", ".join(f"{name} {self.pick(DIRECTIONS)}" for name, _ in order)
        function = self.pick(["row_number", "rank", "dense_rank"])
        items = [(f"{function}() OVER ({over})", "int"), *partition, *order]
        if function != "row_number":
            items.append(self.pick(source.columns))
        if self.one_in(5):
            neighbour = f"{self.pick(['lag', 'lead'])}({order[0][0]})"
            other = (neighbour, order[0][1]) if function == "row_number" else ("count(*)", "int")
            items.append((f"{other[0]} OVER ({over})", other[1]))
        inner = self.listed(items, source.text)
        test = self.pick(["c0 <= 3", "c0 = 1", "c0 < 3", "2 >= c0", "c0 = 2", "c0 BETWEEN 2 AND 9", "c0 > 2"])
        test += f" {self.pick(['AND', 'OR'])} {self.condition(inner.columns, 0)}" if self.one_in(4) else ""
        return Relation(f"SELECT * FROM ({inner.text}) ranked WHERE {test}", inner.columns)

    def order(self, width: int) -> str:
        keys = [f"c{place} {self.pick(DIRECTIONS)}" for place in range(width)]
        first = self.below(width)
        keys = keys[first:] + keys[:first]
        return (
            f" ORDER BY {', '.join(keys)} LIMIT {self.pick([5, 1, 20, 300])} OFFSET {self.pick([0, 0, 0, 2])}"
        )

    def where(self, scope: Scope, depth: int) -> str:
        terms = [self.condition(scope, self.below(3)) for _ in range(self.pick([0, 0, 0, 0, 0, 1, 1, 1, 2]))]
        if self.outer and not self.one_in(4):
            terms.append(self.link(scope, self.outer))
        if depth > 0 and self.one_in(4):
            test = self.subquery_test(scope, depth)
            terms.append(f"({test} OR {self.condition(scope, 0)})" if self.one_in(3) else test)
        return " WHERE " + " AND ".join(terms) if terms else ""

    def select(self, kinds: list[str], depth: int) -> str:
        source = self.joined(depth)
        scope, tail = source.columns, self.where(source.columns, depth)
        shape = self.pick(["plain", "plain", "DISTINCT", "grouped", "grouped", "window"])
        if shape == "grouped":
            keys = list(dict.fromkeys(self.pick(scope) for _ in range(self.below(3))))
            names = ", ".join(name for name, _ in keys)
            items = [
                self.leaf(keys, kind) if self.one_in(2) and keys else self.aggregate(scope, kind)
                for kind in kinds
            ]
            tail += f" GROUP BY {self.pick([names, names, f'ROLLUP ({names})'])}" if keys else ""
            # Of no rows, Spark's ROLLUP gives no total and DuckDB's gives one.
            tail += " HAVING count(*) > 0" if keys else ""
            tail += f" AND {self.aggregate(scope, 'int')} > 1" if keys and self.one_in(4) else ""
        elif shape == "window":
            items = [self.window(scope, kind) if self.one_in(2) else self.leaf(scope, kind) for kind in kinds]
        else:
            items = [
                self.scalar(scope, kind, depth)
                if depth > 0 and self.one_in(6)
                else self.value(scope + self.outer, kind, 2)
                for kind in kinds
            ]
        text = self.listed(list(zip(items, kinds, strict=True)), source.text + tail).text
        return text.replace("SELECT", "SELECT DISTINCT", 1) if shape == "DISTINCT" else text

    def query(self, depth: int) -> Relation:
        if self.one_in(12):
            source = self.joined(depth)
            return self.ranked(Relation(source.text + self.where(source.columns, depth), source.columns))
        kinds = ["int"] + [self.pick(KINDS) for _ in range(self.below(4))]
        text = self.select(kinds, depth)
        if self.one_in(8):
            operator = self.pick(["UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL"])
            text = f"({text}) {operator} ({self.select(kinds, depth - 1)})"
        if self.one_in(5):
            text += self.order(len(kinds))
        elif self.one_in(12):
            items = ", ".join(f"{self.pick('pq')}.c{place}" for place in range(len(kinds)))
            text = f"WITH own AS ({text}) SELECT {items} FROM own p LEFT JOIN own q ON p.c0 = q.c0 + 1"
        return Relation(text, [(f"c{place}", kind) for place, kind in enumerate(kinds)])

    def statement(self) -> str:
        if not self.one_in(4):
            return self.query(2).text
        shared = self.query(1)
        self.ctes.append(Relation("shared", shared.columns))
        rest = self.query(2).text
        return f"WITH shared AS ({shared.text})" + (
            f", {rest[5:]}" if rest.startswith("WITH") else f" {rest}"
        )
