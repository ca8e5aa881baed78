/* The operator that notes which rows change, and passes them on. */
#include <pthread.h>

#include "commands/change/change.h"
#include "exec/operator.h"
#include "text/json_write.h"

enum { CLAUSE_COLUMN, FILE_COLUMN, ROW_COLUMN, FIRST_KEY_COLUMN };

#define MOST_SHOWN_BYTES 200

static tarn_status start(tarn_task *task) {
    pthread_mutex_init(task->shared, NULL);
    return TARN_OK;
}

static tarn_status fail_repeated(const tarn_change *change, const tarn_batch *in, size_t row,
                                 tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer key = {.budget = change->q->env.budget};
    for (size_t i = 0; i < change->keys.count; i++) {
        TRY(tarn_buffer_printf(&key, err, "%s%s = ", i ? ", " : " with ", change->keys.items[i].name));
        TRY(tarn_json_write_row(&key, &in->columns[FIRST_KEY_COLUMN + i], row, err));
    }
    return tarn_fail(
        err, TARN_INVALID, "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
        "more than one source row matches the target's row%.*s, so the result would be ambiguous; "
        "leave one source row for each key",
        (int)MIN(key.size, MOST_SHOWN_BYTES), key.size ? (const char *)key.data : "");
}

static tarn_status mark(tarn_change *change, const tarn_batch *in, const tarn_vector *flat, tarn_error *err) {
    const int32_t *clauses = flat[CLAUSE_COLUMN].data, *files = flat[FILE_COLUMN].data;
    const int64_t *rows = flat[ROW_COLUMN].data;
    for (size_t first = 0, end, repeat; first < in->rows; first = end) {
        tarn_change_clause *clause = &change->clauses.items[clauses[first]];
        bool inserts = clause->action == TARN_AST_MERGE_INSERT;
        for (end = first + 1;
             end < in->rows && clauses[end] == clauses[first] && (inserts || files[end] == files[first]);)
            end++;
        clause->rows += end - first;
        if (inserts) continue;
        tarn_changed_rows *changed = &change->changed[files[first]];
        tarn_deletion_vector **same = &changed->rows[clause->action], *other = changed->rows[!clause->action];
        if (!*same) TRY(tarn_deletion_vector_new(change->q->env.budget, same, err));
        TRY(tarn_deletion_vector_add(*same, rows + first, end - first, &repeat, err));
        for (size_t row = first; other && row < end; row++)
            if (tarn_deletion_vector_has(other, (uint64_t)rows[row])) repeat = row - first;
        if (repeat < end - first && !change->may_repeat)
            return fail_repeated(change, in, first + repeat, err);
    }
    return TARN_OK;
}

static tarn_status transform(tarn_task *task, const tarn_batch *in, tarn_batch *out, UNUSED tarn_flow *flow) {
    tarn_vector flat[FIRST_KEY_COLUMN];
    for (size_t i = 0; i < FIRST_KEY_COLUMN; i++)
        TRY(tarn_vector_flatten(task->scratch, &in->columns[i], in->rows, &flat[i], task->err));
    memcpy(out->columns, in->columns, in->column_count * sizeof *in->columns);
    out->rows = in->rows;
    pthread_mutex_lock(task->shared);
    tarn_status status = mark(task->plan->custom.state, in, flat, task->err);
    pthread_mutex_unlock(task->shared);
    return status;
}

static const tarn_operator mark_operator = {
    .name = "MarkRows", .shared_size = sizeof(pthread_mutex_t), .start = start, .transform = transform};

typedef struct {
    tarn_changed_rows *items;
    size_t count;
} owned_vectors;

static void release_vectors(void *object) {
    const owned_vectors *vectors = object;
    for (size_t i = 0; i < vectors->count; i++)
        for (size_t action = 0; action < COUNT_OF(vectors->items->rows); action++)
            tarn_deletion_vector_freep(&vectors->items[i].rows[action]);
}

tarn_status tarn_change_mark_rows(tarn_change *change, tarn_plan **plan) {
    tarn_query *q = change->q;
    owned_vectors *vectors;
    NEW(vectors, 1, &q->arena, q->err);
    NEW(change->changed, change->target.snapshot->file_count, &q->arena, q->err);
    *vectors = (owned_vectors){change->changed, change->target.snapshot->file_count};
    TRY(tarn_query_own(q, release_vectors, vectors));
    const tarn_column_list *columns = &(*plan)->columns;
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_CUSTOM, *plan), q->err);
    (*plan)->custom.op = &mark_operator;
    (*plan)->custom.state = change;
    return tarn_columns_append(q, &(*plan)->columns, columns);
}
