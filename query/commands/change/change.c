#include "commands/change/change.h"

#include "bind/build.h"
#include "commands/held_rows.h"
#include "commands/table_sink.h"
#include "view.h"

typedef struct {
    tarn_change *change;
    const tarn_metadata *metadata;
    const tarn_relation *held;     /* the rows that change, starting with the number of their clause */
    tarn_column_list held_columns; /* as the clauses' values know them */
    tarn_snapshot *survivors;      /* the rows that stay, of the files to rewrite */
    tarn_snapshot *old_rows[2];    /* for the change feed: the rows that are updated, and those deleted */
} change_run;

/* The number of the first clause whose condition is true; null if there is none. */
static tarn_status choose_clause(const tarn_change *change, tarn_expr **out) {
    tarn_query *q = change->q;
    tarn_expr_list args = {0};
    tarn_expr *otherwise = tarn_expr_null(q, tarn_type_of(TARN_INT));
    for (size_t i = 0; i < change->clauses.count; i++) {
        tarn_expr *number = tarn_expr_integer(q, TARN_INT, (int64_t)i);
        if (!change->clauses.items[i].condition) {
            otherwise = number;
            break;
        }
        APPEND(q, args, change->clauses.items[i].condition);
        APPEND(q, args, number);
    }
    APPEND(q, args, otherwise);
    TRY_ALLOC(*out = args.count == 1
                         ? otherwise
                         : tarn_expr_new(q, TARN_EXPR_CASE, tarn_type_of(TARN_INT), args.items, args.count),
              q->err);
    return TARN_OK;
}

static tarn_status find_rows(change_run *run) {
    tarn_change *change = run->change;
    tarn_query *q = change->q;
    tarn_plan *plan;
    tarn_expr *clause;
    tarn_expr_list values = {0};
    TRY(choose_clause(change, &clause));
    TRY_ALLOC(plan = tarn_plan_over(q, TARN_PLAN_PROJECT, change->plan), q->err);
    TRY(tarn_plan_add_expr(q, plan, clause, "clause"));
    TRY(tarn_build_pass(q, plan, change->target.file));
    TRY(tarn_build_pass(q, plan, change->target.row));
    for (size_t i = 0; i < change->keys.count; i++) TRY(tarn_build_pass(q, plan, change->keys.items[i]));
    bool makes_rows = false;
    for (const tarn_change_clause *c = change->clauses.items;
         c < change->clauses.items + change->clauses.count; c++) {
        makes_rows |= c->values != NULL;
        for (size_t i = 0; c->values && i < run->metadata->schema->field_count; i++)
            if (c->values[i]) APPEND(q, values, c->values[i]);
    }
    TRY(tarn_build_expose(q, plan, &values));
    TRY(tarn_columns_append(q, &run->held_columns, &plan->columns));
    TRY(tarn_build_filter(q, &plan,
                          tarn_expr_not(q, tarn_expr_is_null(q, tarn_plan_column_expr(q, plan, 0)))));
    TRY(tarn_change_mark_rows(change, &plan));
    if (change->only_plans) {
        change->plan = plan;
        return TARN_OK;
    }
    TRY(makes_rows ? tarn_hold_plan(q, plan, "changed rows", &run->held)
                   : tarn_run_plan(q, plan, NULL, NULL));
    return tarn_subject_note_read(q, &change->target, change->txn);
}

static void count_rows(tarn_change *change) {
    uint64_t *counts[] = {
        [TARN_AST_MERGE_UPDATE] = &change->updated_rows, [TARN_AST_MERGE_DELETE] = &change->deleted_rows};
    for (size_t i = 0; i < change->target.snapshot->file_count; i++)
        for (size_t action = 0; action < COUNT_OF(counts); action++)
            if (change->changed[i].rows[action])
                *counts[action] += tarn_deletion_vector_cardinality(change->changed[i].rows[action]);
    for (size_t i = 0; i < change->clauses.count; i++)
        if (change->clauses.items[i].action == TARN_AST_MERGE_INSERT)
            change->inserted_rows += change->clauses.items[i].rows;
}

static tarn_status new_view(change_run *run, tarn_snapshot **out) {
    tarn_query *q = run->change->q;
    TRY(tarn_view_new(&q->env, run->change->target.snapshot, run->metadata, out, q->err));
    return tarn_own_snapshot(q, *out);
}

static tarn_status take_rows_from(change_run *run, const tarn_data_file *file,
                                  const tarn_changed_rows *changed) {
    tarn_change *change = run->change;
    const tarn_snapshot *snapshot = change->target.snapshot;
    const tarn_env *env = &change->q->env;
    tarn_error *err = change->q->err;
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *gone = NULL;
    uint64_t rows;
    TRY(tarn_check_cancel(env, err));
    TRY(tarn_data_file_count_rows(env, snapshot->path, file, &rows, err));
    TRY(tarn_deletion_vector_load(env, snapshot->path, file, &gone, err));
    if (!gone) TRY(tarn_deletion_vector_new(env->budget, &gone, err));
    for (size_t action = 0; action < COUNT_OF(changed->rows); action++) {
        TRY(tarn_deletion_vector_merge(gone, changed->rows[action], err));
        if (!changed->rows[action] || !run->metadata->change_feed) continue;
        TRY(tarn_deletion_vector_invert(changed->rows[action], rows, err));
        TRY(tarn_view_add(run->old_rows[action], snapshot, file, changed->rows[action], err));
    }
    uint64_t left = rows - tarn_deletion_vector_cardinality(gone);
    if (left && run->metadata->deletion_vectors && tarn_protocol_has(snapshot->protocol, "deletionVectors"))
        return tarn_transaction_set_deletions(change->txn, file, rows, gone, err);
    change->copied_rows += left;
    if (left) TRY(tarn_view_add(run->survivors, snapshot, file, gone, err));
    return tarn_transaction_remove(change->txn, file, err);
}

static tarn_expr *text_constant(tarn_query *q, const char *text) {
    return tarn_expr_string(q, text, strlen(text));
}

/* The rows that a clause makes, and with a change feed their `_change_type`. */
static tarn_status plan_new_rows(const change_run *run, size_t number, tarn_plan **out) {
    tarn_query *q = run->change->q;
    const tarn_change_clause *clause = &run->change->clauses.items[number];
    size_t count = run->metadata->schema->field_count;
    tarn_column_map renamed = {0};
    tarn_expr **values;
    TRY_ALLOC(*out = tarn_plan_scan(q, run->held), q->err);
    for (size_t i = 0; i < run->held_columns.count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, *out, i), q->err);
        TRY(tarn_column_map_put(q, &renamed, run->held_columns.items[i].id, column));
    }
    TRY(tarn_build_filter(q, out,
                          tarn_expr_compare(q, TARN_EQ, tarn_plan_column_expr(q, *out, 0),
                                            tarn_expr_integer(q, TARN_INT, (int64_t)number))));
    NEW(values, count + 1, &q->arena, q->err);
    for (size_t i = 0; i < count; i++)
        if ((values[i] = clause->values[i])) TRY(tarn_expr_substitute(q, &values[i], &renamed));
    TRY_ALLOC(values[count] =
                  text_constant(q, clause->action == TARN_AST_MERGE_INSERT ? "insert" : "update_postimage"),
              q->err);
    return tarn_conform(q, run->metadata, values, run->metadata->change_feed, true, out);
}

static tarn_status add_typed_scan(tarn_query *q, tarn_snapshot *view, const char *change_type,
                                  tarn_plan **all) {
    tarn_plan *plan;
    TRY(tarn_scan_snapshot(q, view, &plan));
    if (!view->file_count) return TARN_OK;
    TRY(tarn_build_project(q, &plan, NULL));
    TRY(tarn_build_define(q, plan, tarn_new_column(q, tarn_type_of(TARN_STRING), "_change_type"),
                          text_constant(q, change_type)));
    return tarn_add_branch(q, all, plan);
}

/* Writes change files. `*new_rows`, which may be NULL, is computed once for them and the data files, and
 * loses its `_change_type`. A commit that only inserts needs none: its new files say it all. */
static tarn_status write_feed(const change_run *run, tarn_plan **new_rows) {
    tarn_change *change = run->change;
    tarn_query *q = change->q;
    tarn_plan *feed = NULL;
    TRY(add_typed_scan(q, run->old_rows[TARN_AST_MERGE_DELETE], "delete", &feed));
    TRY(add_typed_scan(q, run->old_rows[TARN_AST_MERGE_UPDATE], "update_preimage", &feed));
    if (feed && *new_rows) {
        const tarn_relation *held;
        TRY(tarn_hold_plan(q, *new_rows, "new rows", &held));
        TRY_ALLOC(*new_rows = tarn_plan_scan(q, held), q->err);
        TRY(tarn_add_branch(q, &feed, *new_rows));
        TRY_ALLOC(*new_rows = tarn_plan_scan(q, held), q->err);
    }
    if (*new_rows)
        TRY(tarn_build_project(
            q, new_rows,
            &(tarn_column_list){(*new_rows)->columns.items, run->metadata->schema->field_count}));
    if (!feed) return TARN_OK;
    TRY(tarn_table_sink_plan(q, feed, change->txn, &(tarn_table_sink_options){.change_files = true}, &feed));
    return tarn_run_plan(q, feed, NULL, NULL);
}

tarn_status tarn_change_run(tarn_change *change) {
    tarn_query *q = change->q;
    const tarn_snapshot *snapshot = change->target.snapshot;
    change_run run = {change, tarn_transaction_metadata(change->txn)};
    TRY(find_rows(&run));
    if (change->only_plans) return TARN_OK;
    count_rows(change);
    TRY(new_view(&run, &run.survivors));
    for (size_t i = 0; i < COUNT_OF(run.old_rows); i++) TRY(new_view(&run, &run.old_rows[i]));
    for (size_t i = 0; i < snapshot->file_count; i++)
        if (change->changed[i].rows[0] || change->changed[i].rows[1])
            TRY(take_rows_from(&run, snapshot->files[i], &change->changed[i]));

    tarn_plan *new_rows = NULL, *all = NULL, *branch;
    for (size_t i = 0; i < change->clauses.count; i++) {
        if (!change->clauses.items[i].values) continue;
        /* Planned even for no rows, so that a mistake in it shows whatever the data. */
        TRY(plan_new_rows(&run, i, &branch));
        if (change->clauses.items[i].rows) TRY(tarn_add_branch(q, &new_rows, branch));
    }
    if (run.metadata->change_feed) TRY(write_feed(&run, &new_rows));
    if (change->copied_rows) TRY(tarn_scan_snapshot(q, run.survivors, &all));
    if (new_rows) TRY(tarn_add_branch(q, &all, new_rows));
    return all ? tarn_write_rows(q, change->txn, all) : TARN_OK;
}
