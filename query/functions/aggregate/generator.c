#include "functions/aggregate/generator.h"

#include "functions/scalar.h"

static tarn_status resolve_explode(tarn_query *q, tarn_expr **slot) {
    tarn_expr *call = *slot;
    const tarn_type *type = call->args[0]->type;
    call->call.variant = *(const int *)call->call.function->implementation;
    if (call->call.variant & TARN_GENERATES_FIELDS) {
        if (type->id != TARN_ARRAY || type->fields[0].type->id != TARN_STRUCT)
            return tarn_arg_mismatch(q, call, 0, "an array of structs");
        call->type = type->fields[0].type;
        return TARN_OK;
    }
    if (type->id != TARN_ARRAY && type->id != TARN_MAP)
        return tarn_arg_mismatch(q, call, 0, "an array or a map");
    tarn_field fields[3] = {{"pos", tarn_type_of(TARN_INT)}};
    size_t count = call->call.variant & TARN_GENERATES_POSITION ? 1 : 0;
    fields[count++] = (tarn_field){type->id == TARN_MAP ? "key" : "col", type->fields[0].type};
    if (type->id == TARN_MAP) fields[count++] = (tarn_field){"value", type->fields[1].type};
    TRY_ALLOC(call->type = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count), q->err);
    return TARN_OK;
}

/* ---- stack: inline(array(named_struct('col0', ...), ...)) ---- */

/* Gives the NULLs of a column the type of its other values, which must agree. */
static tarn_status type_stack_column(tarn_query *q, tarn_expr *call, size_t column, size_t width,
                                     const tarn_type **out) {
    *out = tarn_type_of(TARN_NULL);
    for (size_t a = 1 + column; a < call->arg_count; a += width) {
        const tarn_type *type = call->args[a]->type;
        if ((*out)->id == TARN_NULL) *out = type;
        if (type->id != TARN_NULL && !tarn_type_equal(type, *out))
            return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES",
                                   "column %zu of stack would hold both %s and %s", column,
                                   tarn_type_name(*out).text, tarn_type_name(type).text);
    }
    for (size_t a = 1 + column; a < call->arg_count; a += width) TRY(tarn_arg_cast(q, call, a, *out));
    return TARN_OK;
}

static tarn_status resolve_stack(tarn_query *q, tarn_expr **slot) {
    tarn_expr *call = *slot, **rows, **pairs, **padding, *array;
    tarn_value height;
    TRY(tarn_arg_fold(q, call, 0, "int", &height));
    if (height.is_null || height.integer < 1 || height.integer > TARN_ANY_COUNT)
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                               "the number of rows of stack must be between 1 and %d", TARN_ANY_COUNT);
    size_t row_count = (size_t)height.integer, width = (call->arg_count - 2) / row_count + 1;
    NEW(rows, row_count, &q->arena, q->err);
    NEW(pairs, 2 * width, &q->arena, q->err);
    NEW(padding, width, &q->arena, q->err);
    for (size_t c = 0; c < width; c++) {
        const tarn_type *type;
        const char *name;
        TRY(type_stack_column(q, call, c, width, &type));
        TRY_ALLOC(padding[c] = tarn_expr_null(q, type), q->err);
        TRY_ALLOC(name = tarn_arena_printf(&q->arena, "col%zu", c), q->err);
        TRY_ALLOC(pairs[2 * c] = tarn_expr_string(q, name, strlen(name)), q->err);
    }
    for (size_t r = 0, a = 1; r < row_count; r++) {
        for (size_t c = 0; c < width; c++, a++)
            pairs[2 * c + 1] = a < call->arg_count ? call->args[a] : padding[c];
        TRY(tarn_call_function(q, "named_struct", pairs, 2 * width, call->position, &rows[r]));
    }
    TRY(tarn_call_function(q, "array", rows, row_count, call->position, &array));
    return tarn_call_rewrite(q, slot, "inline", TARN_ARGS(array));
}

#define GENERATOR(name_, min, max, resolve_, variant, usage_, summary_) \
    { \
        .name = name_, .kind = TARN_GENERATOR, .min_args = min, .max_args = max, .usage = usage_, \
        .summary = summary_, .resolve = resolve_, .implementation = &(const int){variant}, \
    }
#define WITH_OUTER(name, variant, argument, summary) \
    GENERATOR(name, 1, 1, resolve_explode, variant, name "(" argument ")", summary), \
        GENERATOR(name "_outer", 1, 1, resolve_explode, (variant) | TARN_GENERATES_OUTER, \
                  name "_outer(" argument ")", \
                  "As `" name "`, with a row of nulls where that gives no rows.")

const tarn_function tarn_generator_functions[] = {
    WITH_OUTER("explode", 0, "array | map", "A row for each element, or each key and value."),
    WITH_OUTER("posexplode", TARN_GENERATES_POSITION, "array | map",
               "As `explode`, with each element's place from 0."),
    WITH_OUTER("inline", TARN_GENERATES_FIELDS, "structs",
               "A row for each struct, with a column for each field."),
    GENERATOR("stack", 2, TARN_ANY_COUNT, resolve_stack, 0, "stack(count, value, ...)",
              "The values, laid out in `count` rows."),
    {0},
};
