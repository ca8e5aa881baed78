/* Each row that a node gives in some share has a key that hashes to that share. The walk follows the columns
 * that show parts of that key. An operator that brings rows together is local if those rows must agree in all
 * parts, for then they lie in one share. */
#include "cluster/locality.h"

#include "bind/build.h"
#include "functions/function.h"
#include "optimize/rewrite.h"
#include "plan/relation.h"

typedef struct {
    tarn_column_id id;
    size_t part;    /* of the key */
    bool is_padded; /* an outer join may have put a null in its place */
    /* If only a full join has: that join and the column's side. One of its sides always has the key. */
    const tarn_plan *full_join;
    size_t side;
} key_column;

typedef struct {
    bool is_whole; /* constant rows, all of which every share has */
    size_t parts;  /* 0 if no key is known */
    TARN_LIST(key_column) columns;
    const tarn_relation *table; /* whose key it is, for messages */
} spread;

typedef struct {
    const tarn_plan *with;
    spread rows;
} shared_rows;

typedef struct {
    tarn_query *q;
    bool by_bucket;
    uint32_t modulus; /* 0 before the first scan */
    TARN_LIST(shared_rows) ctes;
} checker;

static tarn_status refuse(const checker *c, const char *what, const char *why) {
    if (c->by_bucket)
        return tarn_fail(c->q->err, TARN_INVALID, "NOT_LOCAL_TO_BUCKET",
                         "the query cannot run bucket by bucket: %s %s", what, why);
    return tarn_fail(c->q->err, TARN_INVALID, "NOT_LOCAL_TO_FILE", "the query cannot run file by file: %s %s",
                     what, why);
}

static void append_key(tarn_error *err, const tarn_relation *table) {
    for (size_t i = 0; i < table->buckets.field_count; i++) {
        const tarn_field *field = &table->schema->fields[table->buckets.fields[i]];
        tarn_error_append(err, "%s%s %s", i ? ", " : " (", field->name, tarn_type_name(field->type).text);
    }
    tarn_error_append(err, ") of %s", table->name);
}

static tarn_status refuse_keys(const checker *c, const char *what, const spread *rows) {
    if (!c->by_bucket) return refuse(c, what, "needs rows of other files");
    tarn_status status = refuse(c, what, "does not cover the bucket key");
    append_key(c->q->err, rows->table);
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!rows->columns.items[i].is_padded) continue;
        tarn_error_append(c->q->err, "; a key that an outer join may leave null does not count");
        break;
    }
    return status;
}

static const key_column *find_column(const spread *rows, tarn_column_id id, size_t part) {
    for (size_t i = 0; i < rows->columns.count; i++)
        if (rows->columns.items[i].id == id && rows->columns.items[i].part == part)
            return &rows->columns.items[i];
    return NULL;
}

/* Whether the expression shows that part of the key; `out` then says how. */
static bool shows(const spread *rows, const tarn_expr *expr, size_t part, key_column *out) {
    if (expr->kind == TARN_EXPR_COLUMN) {
        const key_column *column = find_column(rows, expr->column.id, part);
        if (column) *out = *column;
        return column;
    }
    key_column first, second;
    if (expr->kind != TARN_EXPR_COALESCE || expr->arg_count != 2 ||
        !shows(rows, expr->args[0], part, &first) || !shows(rows, expr->args[1], part, &second))
        return false;
    bool complement = first.full_join && first.full_join == second.full_join && first.side != second.side;
    *out = (key_column){.part = part, .is_padded = first.is_padded && second.is_padded && !complement};
    return true;
}

static bool covers(const spread *rows, tarn_expr *const *exprs, size_t count) {
    for (size_t part = 0; part < rows->parts; part++) {
        bool found = false;
        key_column column;
        for (size_t i = 0; i < count && !found; i++)
            found = shows(rows, exprs[i], part, &column) && !column.is_padded;
        if (!found) return false;
    }
    return rows->parts > 0;
}

/* Follows the key into the first `width` columns, which each of `alternatives` lists of `exprs` defines. */
static tarn_status pass_through(tarn_query *q, const tarn_plan *plan, size_t width, size_t alternatives,
                                spread *rows) {
    const spread input = *rows;
    memset(&rows->columns, 0, sizeof rows->columns);
    for (size_t i = 0; i < width * input.parts; i++) {
        size_t place = i % width, part = i / width, agree = 0;
        key_column column = {0};
        bool is_padded = false;
        while (agree < alternatives &&
               shows(&input, plan->exprs.items[agree * width + place], part, &column)) {
            is_padded |= column.is_padded;
            agree++;
        }
        if (!agree || agree < alternatives) continue;
        if (alternatives > 1) column = (key_column){.part = part, .is_padded = is_padded};
        column.id = plan->columns.items[place].id;
        APPEND(q, rows->columns, column);
    }
    return TARN_OK;
}

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static tarn_status check_scan(checker *c, const tarn_plan *scan, spread *out) {
    const tarn_relation *table = scan->scan.relation;
    const tarn_relation_buckets *buckets = &table->buckets;
    *out = (spread){.table = table};
    if (!c->by_bucket) return TARN_OK;
    if (!buckets->count) return refuse(c, table->name, "has no buckets");
    uint32_t modulus = common_divisor(c->modulus, buckets->count);
    if (modulus == 1 && c->modulus && MAX(c->modulus, buckets->count) > 1) {
        tarn_status status = refuse(c, "the bucket counts", "have no common factor");
        tarn_error_append(c->q->err, ": %" PRIu32 " of %s, and %" PRIu32, buckets->count, table->name,
                          c->modulus);
        return status;
    }
    c->modulus = modulus;
    out->parts = buckets->field_count;
    for (size_t i = 0; i < scan->scan.reads.count; i++) {
        const tarn_scan_read *read = &scan->scan.reads.items[i];
        /* A struct that has lost fields no longer tells its bucket. */
        for (size_t part = 0; part < out->parts; part++)
            if (read->field == (int32_t)buckets->fields[part] &&
                tarn_type_equal(read->column.type, table->schema->fields[read->field].type))
                APPEND(c->q, out->columns, (key_column){read->column.id, part});
    }
    return TARN_OK;
}

/* The two columns of a key have one type, so they hash alike. The keys of IN's membership do not count, since
 * a null in another share would change its answer. */
static bool joins_on_key(const tarn_plan *join, const spread *left, const spread *right) {
    if (!left->parts || left->parts != right->parts) return false;
    for (size_t part = 0; part < left->parts; part++) {
        bool found = false;
        for (size_t i = 0; i < join->join.keys.count - join->join.membership_keys && !found; i++) {
            const tarn_join_key *key = &join->join.keys.items[i];
            key_column a, b;
            found = shows(left, key->left, part, &a) && shows(right, key->right, part, &b) &&
                    !(key->null_safe && (a.is_padded || b.is_padded));
        }
        if (!found) return false;
    }
    return true;
}

static tarn_status refuse_join(const checker *c, const tarn_plan *join, const spread *sides) {
    bool is_membership = join->join.membership != NULL;
    tarn_status status = refuse_keys(c, is_membership ? "NOT IN, or IN as a value," : "a join", &sides[0]);
    if (!c->by_bucket) return status;
    if (is_membership) {
        tarn_error_append(c->q->err, "; a null in one bucket would count in all, so use EXISTS");
        return status;
    }
    tarn_error_append(c->q->err, "; it must equate that, in order and without a cast, with");
    append_key(c->q->err, sides[1].table);
    return status;
}

static tarn_status check_join(checker *c, const tarn_plan *join, const spread *sides, spread *out) {
    tarn_join_kind kind = join->join.kind;
    bool is_full = kind == TARN_JOIN_FULL;
    /* Whether a side's rows come out without a match, or once for many matches. */
    const bool stands_alone[] = {kind != TARN_JOIN_INNER && kind != TARN_JOIN_RIGHT,
                                 kind == TARN_JOIN_RIGHT || is_full};
    for (size_t side = 0; side < 2; side++)
        if (sides[side].is_whole && stands_alone[side])
            return refuse(c, "an outer, semi or anti join", "would repeat rows that come from no table");
    if (!sides[0].is_whole && !sides[1].is_whole && !joins_on_key(join, &sides[0], &sides[1]))
        return refuse_join(c, join, sides);
    const spread *lead = &sides[sides[0].is_whole];
    *out = (spread){.parts = lead->parts, .table = lead->table};
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < sides[side].columns.count; i++) {
            key_column column = sides[side].columns.items[i];
            if (tarn_columns_find(&join->columns, column.id) < 0) continue;
            if (stands_alone[!side])
                column = (key_column){column.id, column.part, true,
                                      is_full && !column.is_padded ? join : NULL, side};
            APPEND(c->q, out->columns, column);
        }
    }
    return TARN_OK;
}

static tarn_status check_union(checker *c, const tarn_plan *plan, const spread *inputs, spread *out) {
    *out = (spread){.parts = inputs[0].parts, .table = inputs[0].table};
    for (size_t i = 0; i < plan->child_count; i++) {
        if (inputs[i].is_whole) return refuse(c, "UNION", "would repeat rows that come from no table");
        if (inputs[i].parts != out->parts) out->parts = 0;
    }
    for (size_t i = 0, width = plan->columns.count; i < width * out->parts; i++) {
        key_column merged = {plan->columns.items[i % width].id, i / width};
        size_t agree = 0;
        for (; agree < plan->child_count; agree++) {
            const key_column *column =
                find_column(&inputs[agree], plan->children[agree]->columns.items[i % width].id, merged.part);
            if (!column) break;
            merged.is_padded |= column->is_padded;
        }
        if (agree == plan->child_count) APPEND(c->q, out->columns, merged);
    }
    return TARN_OK;
}

static tarn_status check_cte_scan(checker *c, const tarn_plan *scan, spread *out) {
    const shared_rows *cte = &c->ctes.items[c->ctes.count - 1];
    while (cte->with->cte.id != scan->cte.id) cte--;
    const tarn_column_list *defined = &cte->with->children[0]->columns;
    *out = (spread){cte->rows.is_whole, cte->rows.parts, .table = cte->rows.table};
    for (size_t i = 0, width = scan->columns.count; i < width * out->parts; i++) {
        const key_column *column =
            find_column(&cte->rows, defined->items[scan->cte.positions[i % width]].id, i / width);
        if (column)
            APPEND(c->q, out->columns,
                   (key_column){scan->columns.items[i % width].id, column->part, column->is_padded});
    }
    return TARN_OK;
}

/* `*rows` comes as the input's. */
static tarn_status check_unary(checker *c, const tarn_plan *plan, spread *rows) {
    switch (plan->kind) {
    case TARN_PLAN_FILTER:
    case TARN_PLAN_GENERATE:
    case TARN_PLAN_REPARTITION: return TARN_OK;
    case TARN_PLAN_PROJECT: return pass_through(c->q, plan, plan->columns.count, 1, rows);
    case TARN_PLAN_EXPAND: return pass_through(c->q, plan, plan->columns.count, plan->row_count, rows);
    case TARN_PLAN_AGGREGATE:
        if (rows->is_whole) return TARN_OK;
        if (!plan->key_count) return refuse(c, "an aggregate without GROUP BY", "needs all rows");
        if (!covers(rows, plan->exprs.items, plan->key_count))
            return refuse_keys(c, "GROUP BY or DISTINCT", rows);
        return pass_through(c->q, plan, plan->key_count, 1, rows);
    case TARN_PLAN_WINDOW:
        if (rows->is_whole) return refuse(c, "a window", "reads rows that come from no table");
        return covers(rows, plan->exprs.items, plan->exprs.count)
                   ? TARN_OK
                   : refuse_keys(c, "a window's PARTITION BY", rows);
    case TARN_PLAN_SORT: return refuse(c, "ORDER BY", "needs all rows");
    case TARN_PLAN_LIMIT: return refuse(c, "LIMIT or OFFSET", "needs all rows");
    default: return refuse(c, tarn_plan_name(plan), "needs all rows");
    }
}

static tarn_status refuse_volatile(tarn_query *q UNUSED, tarn_expr **expr, void *context) {
    if ((*expr)->kind != TARN_EXPR_CALL || !tarn_expr_is_volatile(*expr)) return TARN_OK;
    return refuse(context, (*expr)->call.function->name, "would differ when a task is run again");
}

static tarn_status check_expression(tarn_query *q, tarn_expr **expr, void *context) {
    return tarn_expr_rewrite(q, expr, refuse_volatile, context);
}

static tarn_status check(checker *c, tarn_plan *plan, spread *out) {
    if (plan->kind == TARN_PLAN_RECURSIVE) return refuse(c, "a recursive query", "needs all rows");
    TRY(tarn_plan_each_expr(c->q, plan, check_expression, c));
    spread *inputs;
    bool all_whole = true;
    NEW(inputs, plan->child_count, &c->q->arena, c->q->err);
    for (size_t i = 0; i < plan->child_count; i++) {
        TRY(check(c, plan->children[i], &inputs[i]));
        all_whole &= inputs[i].is_whole;
        if (plan->kind == TARN_PLAN_WITH && i == 0) APPEND(c->q, c->ctes, (shared_rows){plan, inputs[0]});
    }
    *out = (spread){.is_whole = true};
    switch (plan->kind) {
    case TARN_PLAN_VALUES:
    case TARN_PLAN_RANGE: return TARN_OK;
    case TARN_PLAN_SCAN: return check_scan(c, plan, out);
    case TARN_PLAN_CTE_SCAN: return check_cte_scan(c, plan, out);
    case TARN_PLAN_JOIN: return all_whole ? TARN_OK : check_join(c, plan, inputs, out);
    case TARN_PLAN_UNION: return all_whole ? TARN_OK : check_union(c, plan, inputs, out);
    case TARN_PLAN_WITH: *out = inputs[1]; return TARN_OK;
    default: *out = inputs[0]; return check_unary(c, plan, out);
    }
}

tarn_status tarn_check_locality(tarn_query *q, tarn_plan *plan, bool by_bucket, uint32_t *modulus) {
    checker c = {q, by_bucket};
    spread rows;
    TRY(check(&c, plan, &rows));
    *modulus = c.modulus;
    bool is_empty = plan->kind == TARN_PLAN_VALUES && !plan->row_count;
    return rows.is_whole && !is_empty ? refuse(&c, "its result", "comes from no table") : TARN_OK;
}
