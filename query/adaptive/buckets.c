#include "adaptive/buckets.h"

#include "core/pool.h"
#include "functions/function.h"
#include "optimize/rewrite.h"
#include "plan/relation.h"

#define MOST_BUCKET_COLUMNS 8

/* The bytes of files that make a round worth its start, unless
 * spark.sql.adaptive.advisoryPartitionSizeInBytes is set. */
#define ROUND_BYTES ((uint64_t)4 << 20)

/* Every row of a plan comes from the bucket that these columns hash to. */
typedef struct {
    size_t count;
    tarn_column_id columns[MOST_BUCKET_COLUMNS];
    uint32_t modulus;
} distribution;

/* A scan as it was before the rounds. */
typedef struct {
    tarn_plan *scan;
    const tarn_relation *relation;
    tarn_expr_list conditions;
} bucketed_scan;

typedef TARN_LIST(bucketed_scan) scan_list;

static const tarn_plan_column *read_of(const tarn_plan *scan, uint32_t field) {
    for (size_t i = 0; i < scan->scan.reads.count; i++)
        if (scan->scan.reads.items[i].field == (int32_t)field) return &scan->scan.reads.items[i].column;
    return NULL;
}

static bool distribution_of_scan(const tarn_plan *scan, distribution *out) {
    const tarn_relation_buckets *buckets = &scan->scan.relation->buckets;
    if (buckets->count < 2 || buckets->field_count > MOST_BUCKET_COLUMNS) return false;
    *out = (distribution){.count = buckets->field_count, .modulus = buckets->count};
    for (size_t i = 0; i < out->count; i++) {
        const tarn_plan_column *column = read_of(scan, buckets->fields[i]);
        if (!column || tarn_type_is_nested(column->type)) return false;
        out->columns[i] = column->id;
    }
    return true;
}

/* Follows the columns through the first `count` expressions of a projection or aggregate. */
static bool pass_through(const tarn_plan *plan, size_t count, distribution *d) {
    for (size_t i = 0; i < d->count; i++) {
        size_t place = 0;
        while (place < count && !tarn_is_column(plan->exprs.items[place], d->columns[i])) place++;
        if (place == count) return false;
        d->columns[i] = plan->columns.items[place].id;
    }
    return true;
}

static bool distribution_of(const tarn_plan *plan, distribution *out);

/* Equal keys have one type, so they hash alike. */
static bool distribution_of_join(const tarn_plan *join, distribution *out) {
    distribution right;
    if (!distribution_of(join->children[0], out) || !distribution_of(join->children[1], &right) ||
        out->count != right.count)
        return false;
    if (MAX(out->modulus, right.modulus) % MIN(out->modulus, right.modulus)) return false;
    out->modulus = MIN(out->modulus, right.modulus);
    for (size_t i = 0; i < right.count; i++) {
        const tarn_join_key *key = join->join.keys.items,
                            *end = key + join->join.keys.count - join->join.membership_keys;
        while (key != end &&
               !(tarn_is_column(key->left, out->columns[i]) && tarn_is_column(key->right, right.columns[i])))
            key++;
        if (key == end) return false;
        bool left_is_kept = tarn_columns_find(&join->columns, out->columns[i]) >= 0;
        /* A column that is padded with nulls no longer tells the bucket. */
        if (join->join.kind == TARN_JOIN_FULL) out->columns[i] = 0;
        if (join->join.kind == TARN_JOIN_RIGHT || (join->join.kind == TARN_JOIN_INNER && !left_is_kept))
            out->columns[i] = right.columns[i];
    }
    return true;
}

static bool distribution_of(const tarn_plan *plan, distribution *out) {
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return distribution_of_scan(plan, out);
    case TARN_PLAN_JOIN: return distribution_of_join(plan, out);
    case TARN_PLAN_FILTER: return distribution_of(plan->children[0], out);
    case TARN_PLAN_PROJECT:
        return distribution_of(plan->children[0], out) && pass_through(plan, plan->exprs.count, out);
    case TARN_PLAN_AGGREGATE:
        return distribution_of(plan->children[0], out) && pass_through(plan, plan->key_count, out);
    default: return false;
    }
}

static tarn_status note_scan(tarn_query *q, tarn_plan **plan, void *scans) {
    if ((*plan)->kind == TARN_PLAN_SCAN)
        PUSH(*(scan_list *)scans, &q->arena, q->err,
             (bucketed_scan){*plan, (*plan)->scan.relation, (*plan)->exprs});
    return TARN_OK;
}

/* Files from other writers may hold any key, so their rows are hashed in each round. */
static tarn_status add_bucket_condition(tarn_query *q, const bucketed_scan *s, uint32_t modulus,
                                        uint32_t first, uint32_t end) {
    const tarn_relation_buckets *buckets = &s->relation->buckets;
    tarn_expr **keys, *args[2], *bucket, *from, *below;
    NEW(keys, buckets->field_count, &q->arena, q->err);
    for (size_t i = 0; i < buckets->field_count; i++) {
        const tarn_plan_column *column = read_of(s->scan, buckets->fields[i]);
        TRY_ALLOC(keys[i] = tarn_expr_column(q, column->id, column->type, column->name), q->err);
    }
    TRY(tarn_call_function(q, "hash", keys, buckets->field_count, 0, &args[0]));
    TRY_ALLOC(args[1] = tarn_expr_integer(q, TARN_INT, modulus), q->err);
    TRY(tarn_call_function(q, "pmod", args, 2, 0, &bucket));
    TRY_ALLOC(from = tarn_expr_compare(q, TARN_GE, bucket, tarn_expr_integer(q, TARN_INT, first)), q->err);
    TRY_ALLOC(below = tarn_expr_compare(q, TARN_LT, bucket, tarn_expr_integer(q, TARN_INT, end)), q->err);
    s->scan->exprs = (tarn_expr_list){0};
    TRY(tarn_exprs_append(q, &s->scan->exprs, &s->conditions));
    return tarn_exprs_append(q, &s->scan->exprs, &(tarn_expr_list){(tarn_expr *[]){from, below}, 2});
}

tarn_status tarn_scan_keep_buckets(tarn_query *q, tarn_plan *scan, uint32_t modulus, uint32_t first,
                                   uint32_t end) {
    return add_bucket_condition(q, &(bucketed_scan){scan, scan->scan.relation, scan->exprs}, modulus, first,
                                end);
}

static tarn_status run_round(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer, const scan_list *scans,
                             uint32_t modulus, uint32_t first, uint32_t end) {
    for (const bucketed_scan *s = scans->items; s < scans->items + scans->count; s++) {
        TRY(s->relation->buckets.narrow(x->query, s->relation, modulus, first, end, &s->scan->scan.relation));
        if (s->relation->buckets.stray_bytes) TRY(add_bucket_condition(x->query, s, modulus, first, end));
    }
    tarn_profile_count(plan, "bucket rounds", 1);
    return tarn_push_plan(x, plan, consumer);
}

/* How many buckets make a round: a file or more for each thread, and so few rounds that reading the stray
 * files in each of them at most doubles the work. */
static uint32_t round_size(const tarn_query *q, const scan_list *scans, uint32_t modulus) {
    uint64_t bytes = 1, stray_bytes = 0, threads = tarn_pool_threads(q->env.pool);
    for (size_t i = 0; i < scans->count; i++) {
        bytes += scans->items[i].relation->buckets.bytes;
        stray_bytes += scans->items[i].relation->buckets.stray_bytes;
    }
    uint64_t round_bytes =
        q->settings->advisory_bytes > 0 ? (uint64_t)q->settings->advisory_bytes : ROUND_BYTES;
    uint64_t rounds = MAX(bytes / MAX(round_bytes, stray_bytes), 1);
    return (uint32_t)MIN(tarn_round_up((modulus + rounds - 1) / rounds, threads), modulus);
}

/* The rows that the plan's largest table would hold without rounds. */
static double rows_held(const tarn_plan *plan) {
    double rows = plan->kind == TARN_PLAN_AGGREGATE ? plan->estimated_rows
                  : plan->kind == TARN_PLAN_JOIN    ? plan->children[!plan->join.build_left]->estimated_rows
                                                    : 0;
    for (size_t i = 0; i < plan->child_count; i++) {
        double below = rows_held(plan->children[i]);
        rows = MAX(rows, below);
    }
    return rows;
}

tarn_status tarn_run_by_buckets(tarn_executor *x, tarn_plan *plan, tarn_stage *consumer, bool *has_run) {
    tarn_query *q = x->query;
    distribution d;
    bool holds_rows = plan->kind == TARN_PLAN_JOIN || plan->kind == TARN_PLAN_AGGREGATE;
    if (!holds_rows || x->in_buckets || !distribution_of(plan, &d)) return TARN_OK;
    if (!q->settings->advisory_bytes && rows_held(plan) < 32 * TARN_BATCH_ROWS) return TARN_OK;
    scan_list scans = {0};
    TRY(tarn_plan_rewrite(q, &plan, note_scan, &scans));
    uint32_t size = round_size(q, &scans, d.modulus);
    if (size == d.modulus) return TARN_OK;

    tarn_executor inner = *x;
    tarn_status status = TARN_OK;
    inner.in_buckets = *has_run = true;
    tarn_profile_note(plan, "ran bucket by bucket: %u of %u buckets at a time", size, d.modulus);
    for (uint32_t first = 0; !status && first < d.modulus; first += size)
        status = run_round(&inner, plan, consumer, &scans, d.modulus, first, MIN(first + size, d.modulus));
    for (const bucketed_scan *s = scans.items; s < scans.items + scans.count; s++) {
        s->scan->scan.relation = s->relation;
        s->scan->exprs = s->conditions;
    }
    return status;
}
