/* Calls of generators, such as explode: in a select list, in LATERAL VIEW and in FROM. */
#include "bind/binder.h"

/* explode_outer and its kin are the plain generators, keeping the rows for which they give nothing. */
static const tarn_function *find_generator(const char *name, bool *outer) {
    static const char suffix[] = "_outer";
    char plain[32];
    size_t length = strlen(name), suffix_length = sizeof suffix - 1;
    *outer =
        length > suffix_length && length < sizeof plain && strcmp(name + length - suffix_length, suffix) == 0;
    if (*outer) {
        memcpy(plain, name, length - suffix_length);
        plain[length - suffix_length] = '\0';
    }
    const tarn_function *function = tarn_function_find(*outer ? plain : name);
    return function && function->kind == TARN_GENERATOR ? function : NULL;
}

bool tarn_is_generator_call(const tarn_ast_expr *syntax) {
    bool outer;
    return syntax->kind == TARN_AST_CALL && !syntax->call.is_operator && find_generator(syntax->name, &outer);
}

tarn_status tarn_bind_generator(tarn_scope *scope, const tarn_ast_expr *call, const tarn_ast_names *aliases,
                                tarn_generator_call *out) {
    tarn_query *q = scope->binder->q;
    *out = (tarn_generator_call){0};
    const tarn_function *function = find_generator(call->name, &out->outer);
    if (!function) {
        TRY(tarn_bind_find_function(q, call, &function));
        return tarn_query_fail(q, call->position, "UNSUPPORTED_GENERATOR.NOT_GENERATOR",
                               "%s gives one value, not rows as explode does", call->name);
    }
    TRY(tarn_bind_plain_call(scope, call, function, &out->call));
    const tarn_type *row = out->call->type;
    if (aliases->count && aliases->count != row->field_count)
        return tarn_query_fail(q, call->position, "UDTF_ALIAS_NUMBER_MISMATCH",
                               "%s gives %" PRIu32 " columns here, but has %zu aliases", call->name,
                               row->field_count, aliases->count);
    for (uint32_t i = 0; i < row->field_count; i++) {
        const char *name = aliases->count ? aliases->items[i] : row->fields[i].name;
        APPEND(q, out->made, tarn_new_column(q, row->fields[i].type, name));
    }
    return TARN_OK;
}

tarn_status tarn_build_generate(tarn_query *q, tarn_plan **plan, const tarn_generator_call *generator) {
    TRY_ALLOC(*plan = tarn_plan_over(q, TARN_PLAN_GENERATE, *plan), q->err);
    APPEND(q, (*plan)->exprs, generator->call);
    (*plan)->generate.outer = generator->outer;
    TRY(tarn_columns_append(q, &(*plan)->generate.made, &generator->made));
    return tarn_columns_append(q, &(*plan)->columns, &generator->made);
}
