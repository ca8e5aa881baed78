/* A projection computes the conditions, and an operator looks at them and drops them. A filter would not do:
 * the optimizer may move one, and it could not show the row. */
#include "commands/row_check.h"

#include "exec/operator.h"
#include "plan/column_set.h"
#include "text/json_write.h"

#define SHOWN_COLUMNS 8
#define SHOWN_BYTES 120

typedef struct {
    const tarn_row_check *checks;
    tarn_column_list verdicts; /* a boolean for each check */
    tarn_column_set *subjects;
} check_state;

typedef struct {
    int32_t *column_places, *verdict_places;
} check_run;

static tarn_status start(tarn_task *task) {
    const check_state *state = task->plan->custom.state;
    const tarn_column_list *input = &task->plan->children[0]->columns;
    check_run *run = task->shared;
    TRY_ALLOC(run->column_places = tarn_columns_places(task->arena, &task->plan->columns, input), task->err);
    TRY_ALLOC(run->verdict_places = tarn_columns_places(task->arena, &state->verdicts, input), task->err);
    return TARN_OK;
}

static tarn_status refuse_row(tarn_task *task, size_t check, const tarn_batch *in, size_t row) {
    const check_state *state = task->plan->custom.state;
    const tarn_column_list *input = &task->plan->children[0]->columns;
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = task->budget};
    tarn_error_set(task->err, state->checks[check].error_class, "%s", state->checks[check].message);
    for (size_t i = 0, shown = 0; i < input->count && shown < SHOWN_COLUMNS; i++) {
        if (!tarn_column_set_has(&state->subjects[check], input->items[i].id)) continue;
        text.size = 0;
        TRY(tarn_json_write_row(&text, &in->columns[i], row, task->err));
        size_t length = MIN(text.size, SHOWN_BYTES);
        while (length < text.size && (text.data[length] & 0xc0) == 0x80) length--;
        tarn_error_append(task->err, "%s %s = %.*s%s", shown++ ? "," : "; the row has", input->items[i].name,
                          (int)length, (const char *)text.data, length < text.size ? "..." : "");
    }
    return TARN_INVALID;
}

static tarn_status transform(tarn_task *task, const tarn_batch *in, tarn_batch *out, UNUSED tarn_flow *flow) {
    const check_state *state = task->plan->custom.state;
    const check_run *run = task->shared;
    for (size_t check = 0; check < state->verdicts.count; check++) {
        const tarn_vector *verdict = &in->columns[run->verdict_places[check]];
        const uint8_t *passed = verdict->data;
        if (verdict->shape == TARN_FLAT && !verdict->nulls && !memchr(passed, 0, in->rows)) continue;
        for (size_t row = 0; row < in->rows; row++)
            if (tarn_vector_is_null(verdict, row) || !passed[tarn_vector_entry(verdict, row)])
                return refuse_row(task, check, in, row);
    }
    for (size_t i = 0; i < task->plan->columns.count; i++)
        out->columns[i] = in->columns[run->column_places[i]];
    out->rows = in->rows;
    return TARN_OK;
}

static const tarn_operator check_operator = {
    .name = "Check", .shared_size = sizeof(check_run), .start = start, .transform = transform};

tarn_status tarn_project_first(tarn_query *q, tarn_plan *child, size_t count, tarn_plan **out) {
    tarn_plan *project;
    TRY_ALLOC(project = tarn_plan_over(q, TARN_PLAN_PROJECT, child), q->err);
    for (size_t i = 0; i < count; i++) {
        tarn_expr *column;
        TRY_ALLOC(column = tarn_plan_column_expr(q, child, i), q->err);
        PUSH(project->exprs, &q->arena, q->err, column);
        PUSH(project->columns, &q->arena, q->err, child->columns.items[i]);
    }
    *out = project;
    return TARN_OK;
}

tarn_status tarn_check_rows(tarn_query *q, const tarn_row_checks *checks, tarn_plan **plan) {
    if (!checks->count) return TARN_OK;
    size_t column_count = (*plan)->columns.count;
    tarn_plan *project, *checked;
    check_state *state;
    TRY(tarn_project_first(q, *plan, column_count, &project));
    NEW(state, 1, &q->arena, q->err);
    NEW(state->subjects, checks->count, &q->arena, q->err);
    TRY_ALLOC(state->checks = tarn_arena_copy(&q->arena, checks->items, checks->count, sizeof *checks->items),
              q->err);
    for (size_t i = 0; i < checks->count; i++) {
        const tarn_row_check *check = &checks->items[i];
        TRY_ALLOC(check->condition && check->message, q->err);
        TRY(tarn_plan_add_expr(q, project, check->condition, "passes"));
        PUSH(state->verdicts, &q->arena, q->err, project->columns.items[column_count + i]);
        TRY(tarn_column_set_add_used(q, &state->subjects[i],
                                     check->subject ? check->subject : check->condition));
    }
    TRY_ALLOC(checked = tarn_plan_over(q, TARN_PLAN_CUSTOM, project), q->err);
    checked->custom.op = &check_operator;
    checked->custom.state = state;
    for (size_t i = 0; i < column_count; i++)
        PUSH(checked->columns, &q->arena, q->err, project->columns.items[i]);
    *plan = checked;
    return TARN_OK;
}
