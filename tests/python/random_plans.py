"""Random plans, as frames and as SQL. Every step gives `(id int, k int, s text, v bigint)`."""

from typing import NamedTuple

import tailrace as pf
from tailrace import DataType, col, lit

COLUMNS = "id int PRIMARY KEY, k int, s text, v bigint"
INT, BIGINT = DataType.int32(), DataType.int64()


class Plan(NamedTuple):
    frame: pf.DataFrame
    sql: str

    @property
    def follows_streams_alone(self):
        """False if it reads the fixed table, or has the one group of all rows."""
        return "FROM c" not in self.sql and "0 AS id" not in self.sql


def table(frame, name):
    return Plan(frame, f'SELECT id, k, s COLLATE "C" AS s, v FROM {name}')


def filtered(rng, plan):
    condition = rng.choice(["v > 2", "k IS NOT NULL", "s <> 's1' OR k = 0", "id % 4 <> 1", "k < 4"])
    return Plan(plan.frame.filter(condition), f"SELECT * FROM ({plan.sql}) t WHERE {condition}")


def computed(rng, plan):
    name, formula, sql = rng.choice(
        [
            ("k", col("k") + col("id") % 2, "k + id % 2"),
            ("id", col("k"), "k"),
            ("v", col("v").if_null(7), "coalesce(v, 7)"),
            ("s", lit("same"), "'same'::text"),
        ]
    )
    columns = [f"{sql} AS {name}" if one == name else one for one in plan.frame.columns]
    return Plan(
        plan.frame.with_column(name, formula), f"SELECT {', '.join(columns)} FROM ({plan.sql}) t"
    )


def grouped(rng, plan):
    v = col("v")
    counted = rng.choice(
        [
            (lit(1).count, "count(*)"),
            (v.count, "count(v)"),
            (col("s").count.distinct, "count(DISTINCT s)"),
            (col("id").max, "max(id)"),
        ]
    )
    text = rng.choice([(col("s").min, "min(s)"), (col("s").max, "max(s)")])
    total = rng.choice(
        [
            (v.sum, "sum(v)"),
            (v.sum0, "coalesce(sum(v), 0)"),
            (v.sum.distinct, "sum(DISTINCT v)"),
            (v.avg, "trunc(avg(v))"),
            (v.max - v.min, "max(v) - min(v)"),
        ]
    )
    results = {"n": counted[0].cast(INT), "text": text[0], "total": total[0]}
    keys = rng.choice([["k"], ["k"], ["id"], ["k", "s"], []])
    frame = plan.frame.group_by(*keys).agg(**results) if keys else plan.frame.agg(**results)
    frame = frame.select(
        id=col(keys[0]) if keys else lit(0),
        k=col("n"),
        s=col("s" if "s" in keys else "text"),
        v=col("total"),
    )
    grouping = "GROUP BY " + ", ".join(f"t.{key}" for key in keys) if keys else ""
    return Plan(
        frame,
        f"""SELECT {keys[0] if keys else 0} AS id, ({counted[1]})::int AS k,
                {"s" if "s" in keys else text[1]} AS s, ({total[1]})::bigint AS v
            FROM ({plan.sql}) t {grouping}""",
    )


def deduplicated(rng, plan):
    if rng.random() < 0.3:
        return Plan(plan.frame.drop_duplicates(), f"SELECT DISTINCT * FROM ({plan.sql}) t")
    key, keep = rng.choice(["k", "id"]), rng.choice(["first", "last"])
    order = rng.sample(plan.frame.columns, 4)
    direction = "NULLS FIRST" if keep == "first" else "DESC NULLS LAST"
    return Plan(
        plan.frame.drop_duplicates(key, keep=keep, order_by=order),
        f"""SELECT DISTINCT ON ({key}) * FROM ({plan.sql}) t
            ORDER BY {key}, {", ".join(f"{name} {direction}" for name in order)}""",
    )


def united(_, left, right):
    return Plan(left.frame.union_all(right.frame), f"({left.sql}) UNION ALL ({right.sql})")


def joined(rng, left, right, keys):
    how = rng.choice(["inner", "left", "right", "full", "semi", "anti"])
    key, other_key = rng.choice(keys), rng.choice(keys)
    other = right.frame.rename(lambda name: f"r_{name}")
    on, sql = col(key) == col(f"r_{other_key}"), f"l.{key} = r.{other_key}"
    extra, extra_sql = rng.choice(
        [
            (None, None),
            (None, None),
            (col("v") <= col("r_v"), "l.v <= r.v"),
            (col("r_v") > 1, "r.v > 1"),
            (col("s") != "s2", "l.s <> 's2'"),
        ]
    )
    shown = {name: f"l.{name}" for name in left.frame.columns}
    if extra is not None:
        on, sql = on & extra, f"{sql} AND {extra_sql}"
    elif rng.random() < 0.5:
        on, other = key, other.rename({f"r_{other_key}": key})
        shown[key] = f"coalesce(l.{key}, r.{other_key})"
    frame = left.frame.join(other, on=on, how=how)
    if how in ("semi", "anti"):
        found = f"EXISTS (SELECT FROM ({right.sql}) r WHERE {sql})"
        return Plan(frame, f"SELECT * FROM ({left.sql}) l WHERE {'NOT ' * (how == 'anti')}{found}")
    taken = rng.choice([name for name in shown if f"r_{name}" in other.columns])
    shown[taken] = f"r.{taken}"
    return Plan(
        frame.select(**{name: col(f"r_{name}" if name == taken else name) for name in shown}),
        f"""SELECT {", ".join(f"{value} AS {name}" for name, value in shown.items())}
            FROM ({left.sql}) l {how} JOIN ({right.sql}) r ON {sql}""",
    )


def random_plans(rng, tables, steps):
    """Each step builds on the last, and may read any earlier one again."""
    plans = list(tables)
    for _ in range(steps):
        step = rng.choice([filtered, computed, grouped, deduplicated, united, joined, joined])
        if step in (united, joined):
            sides = rng.sample([plans[-1], rng.choice(plans)], 2)
            plans.append(step(rng, *sides, *([["id", "k"]] if step is joined else [])))
        else:
            plans.append(step(rng, plans[-1]))
    return plans


def random_history(rng, names, rows, statements):
    """Changes to tables of about `rows` rows, of which a few touch most of them."""
    keys = max(rows // 2, 1)
    for _ in range(statements):
        name, one, salt = rng.choice(names), rng.randrange(rows), rng.randrange(1, 50)
        some = rng.choice([f"id = {one}", f"id = {one}", f"id % 3 = {one % 3}", f"v = {salt % 6}"])
        yield rng.choice(
            [
                fill(name, rows, salt, f"n % 3 = {one % 3}"),
                f"UPDATE {name} SET k = nullif((id * {salt}) % {keys}, 1) WHERE {some}",
                f"UPDATE {name} SET v = nullif((id + {salt}) % 6, 0) WHERE {some}",
                f"UPDATE {name} SET s = 's{salt % 4}' WHERE {some}",
                f"DELETE FROM {name} WHERE {some}",
            ]
        )


def fill(name, rows, salt, condition="true"):
    return f"""
        INSERT INTO {name}
        SELECT n, nullif((n + {salt}) / 2, 2), 's' || nullif(n * {salt} % 5, 4), (n + {salt}) % 6
        FROM generate_series(0, {rows - 1}) n WHERE {condition} ON CONFLICT DO NOTHING"""
