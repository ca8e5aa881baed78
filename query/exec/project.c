/* Project and expand: for each input row, one row of expressions, or several. */
#include "exec/operators.h"
#include "functions/program.h"

typedef struct {
    tarn_program *program;
    tarn_vector *results; /* one for each expression */
    size_t next;          /* the first of them not yet given */
} projection;

static tarn_status open_projection(tarn_task *task) {
    projection *p = task->local;
    const tarn_plan *plan = task->plan;
    NEW(p->results, plan->exprs.count, task->arena, task->err);
    return tarn_program_new(task->query, &plan->children[0]->columns, plan->exprs.items, plan->exprs.count,
                            &p->program, task->err);
}

static tarn_status project(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow UNUSED) {
    projection *p = task->local;
    out->rows = in->rows;
    return tarn_program_run(p->program, in, out->columns, task->err);
}

static tarn_status expand(tarn_task *task, const tarn_batch *in, tarn_batch *out, tarn_flow *flow) {
    projection *p = task->local;
    if (!task->plan->row_count) return TARN_OK;
    if (p->next == 0) TRY(tarn_program_run(p->program, in, p->results, task->err));
    out->rows = in->rows;
    out->columns = p->results + p->next * out->column_count;
    p->next = (p->next + 1) % task->plan->row_count;
    if (p->next) *flow = TARN_MORE_OUTPUT;
    return TARN_OK;
}

static void projection_done(void *local) {
    tarn_program_free(((projection *)local)->program);
}

const tarn_operator tarn_project_operator = {
    .name = "Project",
    .local_size = sizeof(projection),
    .open = open_projection,
    .transform = project,
    .local_done = projection_done,
};

const tarn_operator tarn_expand_operator = {
    .name = "Expand",
    .local_size = sizeof(projection),
    .open = open_projection,
    .transform = expand,
    .local_done = projection_done,
};
