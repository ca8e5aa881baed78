"""Queries on the large table, of the shapes that have quick paths: aggregates above joins, many groups,
distinct counts, and the first rows of each group. Their rows are summed up: comparing thousands is slow."""

from generated.queries import KINDS, Generator, Relation, Scope
from generated.tables import COLUMNS, FACTS

# Each makes a whole number of a value.
NUMBERS = {
    "int": "CAST({} AS BIGINT)",
    "wide": "{} % 1000003",
    "exact": "CAST({} * 100 AS BIGINT)",
    "real": "CASE WHEN {0} > 2 THEN 3 WHEN {0} > 0 THEN 2 WHEN {0} <= 0 THEN 1 END",
    "text": "length({0}) * 99 + ascii({0}) + ascii(reverse({0})) * 7",
    "flag": "CAST({} AS INT)",
    "day": "dayofyear({})",
}


class ReportGenerator(Generator):
    def facts(self) -> Relation:
        return self.aliased(Relation(FACTS, list(COLUMNS.items())))

    def star(self) -> Relation:
        """Joins only by keys with few repeats, so that the result stays near the table's size."""
        found = self.facts()
        for _ in range(self.pick([0, 1, 1, 2])):
            column = self.pick("iiitnw")
            other = self.facts() if column == "w" else self.source(0)
            place = list(COLUMNS).index(column)
            earlier = found.columns[place :: len(COLUMNS)]
            on = f"{earlier[0][0] if column == 'w' else self.pick(earlier)[0]} = {other.columns[place][0]}"
            on += f" AND {self.condition(found.columns + other.columns, 0)}" if self.one_in(5) else ""
            kind = self.pick(["INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI"])
            columns = found.columns + (other.columns if kind != "SEMI" else [])
            found = Relation(f"{found.text} {kind} JOIN {other.text} ON {on}", columns)
        return Relation(found.text + self.where(found.columns, 0), found.columns)

    def totals(self, source: Relation) -> Relation:
        facts, others = source.columns[: len(COLUMNS)], source.columns[len(COLUMNS) :]
        keys: Scope = list(
            dict.fromkeys(
                self.pick(self.pick([others or facts, source.columns]))
                for _ in range(self.pick([1, 1, 2, 3, 0]))
            )
        )
        items = list(keys)
        for _ in range(1 + self.below(3)):
            kind, scope = (
                self.pick(["int", "int", "exact", *KINDS]),
                self.pick([facts, facts, source.columns]),
            )
            distinct = (f"count(DISTINCT {self.pick(scope)[0]})", "int")
            items.append(distinct if self.one_in(4) else (self.aggregate(scope, kind), kind))
        grouping = " GROUP BY " + ", ".join(name for name, _ in keys) if keys else ""
        return self.listed(items, f"{source.text}{grouping}")

    def summed_up(self, rows: Relation) -> str:
        """Squaring ties the values of a row together."""
        numbers = (NUMBERS[kind].format(name) for name, kind in rows.columns)
        mix = " + ".join(
            f"CAST(coalesce({number}, -77) AS BIGINT) * {101 + 36 * place}"
            for place, number in enumerate(numbers)
        )
        mixed = f"SELECT ({mix}) % 1000003 AS mix FROM ({rows.text}) report"
        return f"SELECT count(*) AS c0, sum(mix) AS c1, sum(mix * mix % 999983) AS c2 FROM ({mixed}) mixed"

    def statement(self) -> str:
        if not self.one_in(10):
            return super().statement()
        source = self.star()
        rows = self.ranked(source) if self.one_in(4) else self.totals(source)
        if self.one_in(6):
            rows = self.ranked(self.aliased(Relation(f"({rows.text})", rows.columns)))
        return rows.text + self.order(len(rows.columns)) if self.one_in(4) else self.summed_up(rows)
