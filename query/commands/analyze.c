/* ANALYZE TABLE: counts distinct values for tables whose files, written by other engines, have no
 * sketches. */
#include "commands/commands.h"
#include "commands/load.h"
#include "functions/function.h"
#include "session/result.h"
#include "session/tables.h"

static tarn_status add_aggregate(tarn_query *q, tarn_plan *aggregate, const char *function,
                                 tarn_expr *argument, const char *key) {
    tarn_expr *call;
    TRY_ALLOC(key, q->err);
    TRY(tarn_call_function(q, function, &argument, argument != NULL, 0, &call));
    return tarn_plan_add_expr(q, aggregate, call, key);
}

/* One row, whose columns are named after the properties that will hold them. */
static tarn_status plan_counts(tarn_query *q, const tarn_statement *s, tarn_snapshot *snapshot,
                               tarn_plan **out) {
    const tarn_metadata *metadata = snapshot->metadata;
    const tarn_relation *relation;
    tarn_plan *scan;
    TRY(tarn_query_table(q, snapshot, &relation));
    TRY_ALLOC(*out = tarn_plan_over(q, TARN_PLAN_AGGREGATE, scan = tarn_plan_scan(q, relation)), q->err);
    TRY(add_aggregate(q, *out, "count", NULL, TARN_ANALYZED_ROWS));
    for (uint32_t i = 0; i < (s->names.count ? s->names.count : metadata->schema->field_count); i++) {
        uint32_t column = i;
        if (s->names.count)
            TRY(tarn_find_column(q, metadata->schema, s->names.items[i], s->table.position, &column));
        const tarn_field *field = &metadata->physical->fields[column];
        if (tarn_type_is_nested(field->type) || tarn_metadata_partition_place(metadata, column) >= 0)
            continue;
        tarn_expr *values;
        TRY_ALLOC(values = tarn_plan_column_expr(q, scan, column), q->err);
        TRY(add_aggregate(q, *out, "approx_count_distinct", values,
                          tarn_arena_printf(&q->arena, TARN_ANALYZED_DISTINCT "%s", field->name)));
    }
    return TARN_OK;
}

tarn_status tarn_command_analyze(tarn_query *q, const tarn_statement *s) {
    tarn_opened_table table;
    tarn_plan *plan;
    tarn_metadata *metadata;
    tarn_batch counts;
    TRY(tarn_open_table(q, &s->table, &table));
    TRY(plan_counts(q, s, table.snapshot, &plan));
    const tarn_type *keys;
    TRY(tarn_plan_schema(q, plan, &keys));
    TRY(tarn_collect_plan(q, plan, &counts));
    TRY(tarn_metadata_copy(&q->arena, table.snapshot->metadata, &metadata, q->err));
    for (size_t i = 0; i < counts.column_count; i++)
        TRY(tarn_properties_set_integer(&metadata->properties, &q->arena, keys->fields[i].name,
                                        (int64_t)tarn_vector_get(&counts.columns[i], 0).integer, q->err));
    tarn_target *target;
    TRY(tarn_target_open(q, &table, &target));
    TRY(tarn_transaction_set_metadata(target->txn, metadata, q->err));
    return tarn_target_commit(target, &(tarn_commit_info){.operation = "COMPUTE STATS"});
}
