#include "exec/operands.h"

static tarn_status append(tarn_task *t, tarn_operands *operands, tarn_expr *expr) {
    PUSH(operands->exprs, t->arena, t->err, expr);
    PUSH(operands->types, t->arena, t->err, expr->type);
    return TARN_OK;
}

tarn_status tarn_operands_add(tarn_task *t, tarn_operands *operands, tarn_expr *expr, uint32_t *index) {
    for (*index = 0; *index < operands->exprs.count; ++*index)
        if (tarn_expr_equal(operands->exprs.items[*index], expr)) return TARN_OK;
    return append(t, operands, expr);
}

tarn_status tarn_operands_add_column(tarn_task *t, tarn_operands *operands, const tarn_plan_column *column) {
    tarn_expr *expr;
    NEW(expr, 1, t->arena, t->err);
    *expr = (tarn_expr){.kind = TARN_EXPR_COLUMN, .type = column->type, .column = {column->id, column->name}};
    return append(t, operands, expr);
}

tarn_status tarn_operands_add_argument(tarn_task *t, tarn_operands *operands, const tarn_expr *call,
                                       size_t argument, uint32_t *index) {
    tarn_expr *value = call->args[argument], *filter = call->args[call->arg_count - 1];
    if (!call->call.has_filter || value == filter || !tarn_expr_may_fail(value))
        return tarn_operands_add(t, operands, value, index);
    /* The query's own arena is not this operator's to use, so the nodes are made by hand. */
    struct {
        tarn_expr guarded, otherwise, *args[3];
        tarn_vector null;
    } * made;
    NEW(made, 1, t->arena, t->err);
    TRY(tarn_vector_null(t->arena, value->type, &made->null, t->err));
    made->otherwise = (tarn_expr){.kind = TARN_EXPR_CONSTANT, .type = value->type, .constant = &made->null};
    memcpy(made->args, (tarn_expr *[]){filter, value, &made->otherwise}, sizeof made->args);
    made->guarded =
        (tarn_expr){TARN_EXPR_CASE, value->position, value->type, COUNT_OF(made->args), made->args};
    return tarn_operands_add(t, operands, &made->guarded, index);
}

tarn_status tarn_operand_values_init(tarn_task *t, const tarn_operands *operands,
                                     tarn_operand_values *values) {
    size_t count = values->batch.column_count = operands->exprs.count;
    NEW(values->batch.columns, count + 1, t->arena, t->err);
    if (!count) return TARN_OK;
    return tarn_program_new(t->query, &t->plan->children[0]->columns, operands->exprs.items, count,
                            &values->program, t->err);
}

tarn_status tarn_operand_values_compute(tarn_task *t, tarn_operand_values *values, const tarn_batch *in) {
    values->batch.rows = in->rows;
    return values->program ? tarn_program_run(values->program, in, values->batch.columns, t->err) : TARN_OK;
}

void tarn_operand_values_done(tarn_operand_values *values) {
    tarn_program_free(TAKE(values->program));
}
