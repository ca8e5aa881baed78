/* The source of VALUES. */
#include "exec/execute.h"
#include "exec/operators.h"
#include "functions/program.h"

typedef struct {
    tarn_rows rows;
    tarn_batch all;
    size_t next;
} values;

static tarn_status append_cell(tarn_task *task, tarn_expr *cell, tarn_column *column) {
    if (cell->kind == TARN_EXPR_CONSTANT) return tarn_column_append_row(column, cell->constant, 0, task->err);
    tarn_program *program;
    tarn_vector value;
    TRY(tarn_program_new(task->query, &(tarn_column_list){0}, &cell, 1, &program, task->err));
    tarn_status status = tarn_program_run(program, &(tarn_batch){.rows = 1}, &value, task->err);
    if (!status) status = tarn_column_append_row(column, &value, 0, task->err);
    tarn_program_free(program);
    return status;
}

static tarn_status start(tarn_task *task) {
    values *v = task->shared;
    const tarn_plan *plan = task->plan;
    TRY(tarn_rows_init_columns(&v->rows, &plan->columns, task->budget, task->err));
    for (size_t i = 0; i < plan->exprs.count; i++)
        TRY(append_cell(task, plan->exprs.items[i], &v->rows.columns[i % plan->columns.count]));
    v->rows.rows = plan->row_count;
    v->all = tarn_rows_batch(&v->rows);
    *task->source_threads = 1;
    return TARN_OK;
}

static tarn_status source(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    values *v = task->shared;
    TRY(tarn_batch_slice(task->scratch, &v->all, v->next, MIN(v->all.rows - v->next, TARN_BATCH_ROWS), out,
                         task->err));
    v->next += out->rows;
    if (v->next == v->all.rows) *flow = TARN_FINISHED;
    return TARN_OK;
}

static void values_done(void *shared) {
    tarn_rows_done(&((values *)shared)->rows);
}

const tarn_operator tarn_values_operator = {
    .name = "Values",
    .shared_size = sizeof(values),
    .start = start,
    .source = source,
    .shared_done = values_done,
};
