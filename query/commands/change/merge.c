/* MERGE: a join of the target with the source, which is evaluated once. */
#include <strings.h>

#include "bind/build.h"
#include "commands/assign.h"
#include "commands/change/change.h"
#include "commands/commands.h"
#include "commands/held_rows.h"
#include "functions/function.h"

typedef struct {
    tarn_change change;
    const tarn_statement *s;
    bool has[TARN_AST_NOT_MATCHED_BY_SOURCE + 1]; /* clauses of each kind */
    bool evolves;
    tarn_plan *source;
    tarn_bind_table tables[2]; /* the target and the source */
    tarn_expr *on, *has_source, *has_target;
} merge;

static bool assigns_column(const merge *m, const char *name) {
    for (size_t i = 0; i < m->s->clauses.count; i++) {
        const tarn_ast_merge_clause *clause = &m->s->clauses.items[i];
        if (clause->star) return true;
        for (size_t j = 0; clause->match != TARN_AST_NOT_MATCHED_BY_SOURCE && j < clause->assignments.count;
             j++)
            if (strcasecmp(tarn_assigned_path(&m->change, &clause->assignments.items[j]).items[0], name) == 0)
                return true;
    }
    return false;
}

/* Adds to the table the source's columns and fields that some clause assigns. */
static tarn_status evolve_schema(merge *m) {
    tarn_query *q = m->change.q;
    TARN_LIST(tarn_field) assigned = {0};
    for (size_t i = 0; i < m->source->columns.count; i++) {
        tarn_field field = {m->source->columns.items[i].name, m->source->columns.items[i].type};
        if (assigns_column(m, field.name)) APPEND(q, assigned, field);
    }
    const tarn_type *type;
    tarn_metadata *metadata;
    bool changed = false;
    TRY_ALLOC(type = tarn_type_nested(&q->arena, TARN_STRUCT, assigned.items, assigned.count), q->err);
    TRY(tarn_storable_type(q, type, &type));
    TRY(tarn_metadata_copy(&q->arena, tarn_transaction_metadata(m->change.txn), &metadata, q->err));
    TRY(tarn_schema_merge(&q->arena, &metadata->root, type, &changed, q->err));
    return changed ? tarn_transaction_set_metadata(m->change.txn, metadata, q->err) : TARN_OK;
}

/* For each `target column = source expression` of the condition, the two sides. */
static tarn_status find_keys(const merge *m, tarn_expr_list *target_sides, tarn_expr_list *source_sides) {
    tarn_query *q = m->change.q;
    tarn_column_set source = {0};
    tarn_expr_list terms = {0};
    TRY(tarn_column_set_add_list(q, &source, &m->tables[1].columns));
    TRY(tarn_expr_conjuncts(q, m->on, &terms));
    for (size_t i = 0; i < 2 * terms.count; i++) {
        const tarn_expr *term = terms.items[i / 2];
        if (term->kind != TARN_EXPR_COMPARE || term->comparison != TARN_EQ) continue;
        tarn_expr *key = term->args[i % 2], *other = term->args[!(i % 2)];
        const tarn_expr *column =
            key->kind == TARN_EXPR_CAST && !tarn_expr_may_fail(key) ? key->args[0] : key;
        if (column->kind != TARN_EXPR_COLUMN || tarn_column_set_has(&source, column->column.id) ||
            tarn_type_is_nested(key->type) || key->type->id == TARN_INTERVAL ||
            !tarn_expr_reads_columns(other) || !tarn_expr_reads_only(other, &source) ||
            tarn_expr_is_volatile(other) || tarn_expr_may_fail(other))
            continue;
        APPEND(q, *target_sides, key);
        APPEND(q, *source_sides, other);
    }
    return TARN_OK;
}

/* Limits the target to the range of the source's keys. That prunes files, and lets rivals change the
 * others. */
static tarn_status narrow_target(merge *m) {
    tarn_query *q = m->change.q;
    tarn_expr_list keys = {0}, sources = {0};
    tarn_plan *extremes;
    tarn_batch found;
    TRY(find_keys(m, &keys, &sources));
    if (!keys.count) return TARN_OK;
    TRY_ALLOC(extremes = tarn_plan_over(q, TARN_PLAN_AGGREGATE, m->source), q->err);
    for (size_t i = 0; i < 2 * keys.count; i++) {
        tarn_expr *extreme;
        TRY(tarn_call_function(q, i % 2 ? "max" : "min", &sources.items[i / 2], 1, 0, &extreme));
        TRY(tarn_plan_add_expr(q, extremes, extreme, "extreme"));
    }
    TRY_ALLOC(extremes = tarn_plan_copy(q, extremes), q->err);
    TRY(tarn_collect_plan(q, extremes, &found));
    for (size_t i = 0; i < 2 * keys.count; i++)
        TRY(tarn_build_filter(q, &m->change.plan,
                              tarn_expr_compare(q, i % 2 ? TARN_LE : TARN_GE, keys.items[i / 2],
                                                tarn_expr_constant(q, &found.columns[i], 0))));
    return TARN_OK;
}

static tarn_status join_source(merge *m) {
    tarn_change *change = &m->change;
    tarn_query *q = change->q;
    tarn_column_set used = {0};
    TRY(tarn_bind_condition(q, m->s->where, m->tables, 2, NULL, &m->on));
    TRY(tarn_column_set_add_used(q, &used, m->on));
    for (size_t i = 0; i < m->tables[0].columns.count; i++)
        if (tarn_column_set_has(&used, m->tables[0].columns.items[i].id))
            APPEND(q, change->keys, m->tables[0].columns.items[i]);
    bool keeps_target = m->has[TARN_AST_NOT_MATCHED_BY_SOURCE], keeps_source = m->has[TARN_AST_NOT_MATCHED];
    if (!keeps_target && !change->only_plans) TRY(narrow_target(m));

    TRY(tarn_build_project(q, &m->source, NULL));
    TRY(tarn_build_define(q, m->source, tarn_new_column(q, tarn_type_of(TARN_BOOLEAN), "in_source"),
                          tarn_expr_integer(q, TARN_BOOLEAN, true)));
    TRY_ALLOC(m->has_source = tarn_expr_not(q, tarn_expr_is_null(q, tarn_last_column(q, m->source))), q->err);
    TRY_ALLOC(m->has_target =
                  tarn_expr_not(q, tarn_expr_is_null(q, tarn_column_reference(q, &change->target.file))),
              q->err);
    tarn_join_kind kind = keeps_target ? (keeps_source ? TARN_JOIN_FULL : TARN_JOIN_LEFT)
                                       : (keeps_source ? TARN_JOIN_RIGHT : TARN_JOIN_INNER);
    return tarn_build_join(q, kind, &change->plan, m->source, &(tarn_expr_list){&m->on, 1});
}

static tarn_status add_clause(merge *m, const tarn_ast_merge_clause *written) {
    tarn_change *change = &m->change;
    tarn_query *q = change->q;
    bool sees_target = written->match != TARN_AST_NOT_MATCHED;
    bool sees_source = written->match != TARN_AST_NOT_MATCHED_BY_SOURCE;
    const tarn_bind_table *tables = &m->tables[!sees_target];
    size_t table_count = (size_t)sees_target + sees_source;
    tarn_expr *terms[] = {sees_target ? m->has_target : tarn_expr_not(q, m->has_target),
                          sees_source ? m->has_source : tarn_expr_not(q, m->has_source), NULL};
    tarn_change_clause clause = {written->action};
    if (written->condition)
        TRY(tarn_bind_condition(q, written->condition, tables, table_count, &change->plan, &terms[2]));
    TRY_ALLOC(clause.condition = tarn_expr_and(q, terms, written->condition ? 3 : 2), q->err);
    if (written->star)
        TRY(tarn_change_assign_all(change, &m->tables[1], m->evolves, written->position, &clause));
    else if (written->action != TARN_AST_MERGE_DELETE)
        TRY(tarn_change_assign(change, &written->assignments, tables, table_count, &clause));
    APPEND(q, change->clauses, clause);
    return TARN_OK;
}

static tarn_status commit(merge *m) {
    tarn_change *change = &m->change;
    tarn_query *q = change->q;
    tarn_transaction_totals totals = tarn_transaction_count(change->txn);
    tarn_commit_info info = {"MERGE"};
    TRY(tarn_note_list(q, &info, "predicate", &m->s->where_text, m->s->where_text != NULL));
    TRY(tarn_note_metrics(q, &info,
                          (tarn_metric[]){{"numTargetRowsInserted", change->inserted_rows},
                                          {"numTargetRowsUpdated", change->updated_rows},
                                          {"numTargetRowsDeleted", change->deleted_rows},
                                          {"numTargetRowsCopied", change->copied_rows},
                                          {"numTargetFilesAdded", totals.added_files},
                                          {"numTargetFilesRemoved", totals.removed_files},
                                          {"numTargetChangeFilesAdded", totals.change_files},
                                          {"numTargetDeletionVectorsAdded", totals.added_deletion_vectors},
                                          {0}}));
    tarn_summary_count(q, "rows_inserted", (int64_t)change->inserted_rows);
    tarn_summary_count(q, "rows_updated", (int64_t)change->updated_rows);
    tarn_summary_count(q, "rows_deleted", (int64_t)change->deleted_rows);
    return tarn_commit_changes(q, change->txn, &info);
}

static tarn_status take_source(merge *m, tarn_plan *source, tarn_bind_table table) {
    tarn_query *q = m->change.q;
    TRY(tarn_build_project(q, &source, &table.columns));
    m->source = source;
    if (!m->change.only_plans) {
        const tarn_relation *held;
        TRY(tarn_hold_plan(q, source, "source", &held));
        TRY_ALLOC(m->source = tarn_plan_scan(q, held), q->err);
    }
    m->tables[1] = (tarn_bind_table){table.database, table.name};
    return tarn_columns_append(q, &m->tables[1].columns, &m->source->columns);
}

static tarn_status run_merge(merge *m, tarn_plan *source, tarn_bind_table source_table) {
    tarn_change *change = &m->change;
    tarn_query *q = change->q;
    const tarn_statement *s = m->s;
    m->evolves = s->evolve_schema || q->settings->merge_table_schema;
    TRY(tarn_subject_init(q, tarn_transaction_snapshot(change->txn), s, &change->target));
    change->plan = change->target.scan;
    m->tables[0] = change->target.table;
    TRY(take_source(m, source, source_table));
    if (m->evolves) TRY(evolve_schema(m));

    size_t matched_count = 0;
    for (size_t i = 0; i < s->clauses.count; i++) {
        const tarn_ast_merge_clause *clause = &s->clauses.items[i];
        m->has[clause->match] = true;
        if (clause->match == TARN_AST_MATCHED)
            change->may_repeat =
                !matched_count++ && clause->action == TARN_AST_MERGE_DELETE && !clause->condition;
    }
    TRY(join_source(m));
    for (size_t i = 0; i < s->clauses.count; i++) TRY(add_clause(m, &s->clauses.items[i]));
    TRY(tarn_change_run(change));
    return change->only_plans ? TARN_OK : commit(m);
}

tarn_status tarn_merge_plan(tarn_query *q, const tarn_statement *s, tarn_transaction *txn, tarn_plan *source,
                            const char *source_name) {
    return run_merge(&(merge){{q, txn}, s}, source, (tarn_bind_table){NULL, source_name, source->columns});
}

static tarn_status run_statement(merge *m) {
    tarn_query *q = m->change.q;
    tarn_opened_table table;
    tarn_plan *source;
    tarn_bind_table source_table;
    TRY(tarn_open_table(q, &m->s->table, &table));
    TRY(tarn_begin(q, table.snapshot, &m->change.txn));
    TRY(tarn_bind_from(q, m->s->source, &source, &source_table));
    return run_merge(m, source, source_table);
}

tarn_status tarn_command_merge(tarn_query *q, const tarn_statement *s) {
    return run_statement(&(merge){{q}, s});
}

tarn_status tarn_explain_merge(tarn_query *q, const tarn_statement *s, tarn_plan **out) {
    merge *m; /* the plan refers to it */
    NEW(m, 1, &q->arena, q->err);
    *m = (merge){{q, .only_plans = true}, s};
    TRY(run_statement(m));
    *out = m->change.plan;
    return TARN_OK;
}
