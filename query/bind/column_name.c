/* The names that Spark gives to columns without an alias, such as `(a + 1)` and `count(1)`. */
#include <ctype.h>
#include <strings.h>

#include "bind/binder.h"
#include "core/value_text.h"
#include "session/names.h"

/* Operands that are shared, as in BETWEEN, could make a name grow far beyond its statement. */
#define MAX_NAME_BYTES 65536

typedef struct {
    const tarn_scope *scope;
    const tarn_lambda_scope *lambda;
    tarn_buffer text;
    tarn_error *err;
} namer;

static tarn_status write_expr(namer *n, const tarn_ast_expr *syntax);

static tarn_status put(namer *n, const char *text) {
    return tarn_buffer_append_text(&n->text, text, n->err);
}

static void upper_from(namer *n, size_t start) {
    for (size_t i = start; i < n->text.size; i++) n->text.data[i] = (uint8_t)toupper(n->text.data[i]);
}

static tarn_status write_between(namer *n, const char *before, const tarn_ast_expr *syntax,
                                 const char *after) {
    TRY(put(n, before));
    TRY(write_expr(n, syntax));
    return put(n, after);
}

static tarn_status write_list(namer *n, const tarn_ast_exprs *exprs, size_t first) {
    for (size_t i = first; i < exprs->count; i++)
        TRY(write_between(n, i > first ? ", " : "", exprs->items[i], ""));
    return TARN_OK;
}

static tarn_status write_literal(namer *n, const tarn_ast_expr *literal) {
    const tarn_type *type = literal->type;
    if (literal->value.is_null) return put(n, "NULL");
    if (type->id == TARN_BINARY) {
        const uint8_t *bytes = (const uint8_t *)tarn_string_data(&literal->value.text);
        TRY(put(n, "X'"));
        for (size_t i = 0; i < literal->value.text.length; i++)
            TRY(tarn_buffer_printf(&n->text, n->err, "%02X", bytes[i]));
        return put(n, "'");
    }
    bool is_quoted = type->id >= TARN_DATE && type->id <= TARN_TIME;
    if (is_quoted) {
        size_t start = n->text.size;
        TRY(put(n, type->id == TARN_TIME ? "time" : tarn_type_name(type).text));
        upper_from(n, start);
        TRY(put(n, " '"));
    }
    TRY(tarn_value_write(type, &literal->value, TARN_TEXT_CAST, n->scope->binder->q->settings->time_zone,
                         &n->text, n->err));
    return put(n, is_quoted ? "'" : "");
}

/* How many of a name's parts qualify its column. */
static size_t count_qualifiers(const tarn_scope *scope, const tarn_ast_names *names) {
    for (; scope; scope = scope->outer)
        for (size_t count = names->count; count-- > 0;) {
            const tarn_source_column *column = tarn_source_named(scope->source, names->items[count]);
            for (; column; column = tarn_source_previous(scope->source, column))
                if (tarn_source_qualifies(column, names, count)) return count;
        }
    return 0;
}

static bool is_bare_function(const tarn_scope *scope, const tarn_ast_names *names) {
    return names->count == 1 && strncasecmp(names->items[0], "current_", 8) == 0 &&
           tarn_function_find(names->items[0]) && !tarn_source_named(scope->source, names->items[0]);
}

static tarn_status write_name(namer *n, const tarn_ast_names *names) {
    if (is_bare_function(n->scope, names))
        return tarn_buffer_printf(&n->text, n->err, "%s()", tarn_function_find(names->items[0])->name);
    size_t first = count_qualifiers(n->scope, names);
    bool is_parameter = false;
    for (const tarn_lambda_scope *lambda = n->lambda; lambda; lambda = lambda->outer)
        for (size_t i = 0; i < lambda->parameters.count; i++)
            is_parameter |= strcasecmp(lambda->parameters.items[i].name, names->items[0]) == 0;
    if (is_parameter) first = 0;
    TRY(put(n, is_parameter ? "namedlambdavariable()" : names->items[first]));
    for (size_t i = first + 1; i < names->count; i++)
        TRY(tarn_buffer_printf(&n->text, n->err, ".%s", names->items[i]));
    return TARN_OK;
}

static tarn_status write_lambda(namer *n, const tarn_ast_expr *syntax) {
    tarn_lambda_scope lambda = {.outer = n->lambda};
    for (size_t i = 0; i < syntax->names.count; i++)
        APPEND(n->scope->binder->q, lambda.parameters, (tarn_plan_column){.name = syntax->names.items[i]});
    n->lambda = &lambda;
    tarn_status status = write_between(n, "lambdafunction(", syntax->args.items[0], "");
    n->lambda = lambda.outer;
    TRY(status);
    for (size_t i = 0; i < syntax->names.count; i++) TRY(put(n, ", namedlambdavariable()"));
    return put(n, ")");
}

static tarn_status write_edge(namer *n, const tarn_ast_edge *edge) {
    static const char *const words[] = {"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING",
                                        "UNBOUNDED FOLLOWING"};
    if (edge->offset) TRY(write_expr(n, edge->offset));
    return put(n, words[edge->kind]);
}

static tarn_status write_window(namer *n, const tarn_ast_window *window, bool counts_rows) {
    if (window->reference) return tarn_buffer_printf(&n->text, n->err, " OVER %s", window->reference);
    TRY(put(n, window->partition_by.count ? " OVER (PARTITION BY " : " OVER ("));
    TRY(write_list(n, &window->partition_by, 0));
    if (window->partition_by.count) TRY(put(n, " "));
    bool is_ordered = window->order_by.count > 0;
    for (size_t i = 0; i < window->order_by.count; i++) {
        const tarn_ast_order *order = &window->order_by.items[i];
        TRY(write_between(n, i ? ", " : "ORDER BY ", order->expr, order->descending ? " DESC" : " ASC"));
        TRY(put(n, order->nulls_first ? " NULLS FIRST" : " NULLS LAST"));
    }
    if (is_ordered) TRY(put(n, " "));
    tarn_ast_edge end = {is_ordered ? TARN_AST_CURRENT_ROW : TARN_AST_UNBOUNDED_FOLLOWING};
    bool is_range = window->has_frame ? window->is_range : is_ordered && !counts_rows;
    TRY(put(n, is_range ? "RANGE BETWEEN " : "ROWS BETWEEN "));
    TRY(write_edge(n, &window->start));
    TRY(put(n, " AND "));
    TRY(write_edge(n, window->has_frame ? &window->end : &end));
    return put(n, ")");
}

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = strstr(names, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

/* Spark writes out the arguments that were left to their defaults. */
static tarn_status write_defaults(namer *n, const tarn_ast_expr *call) {
    static const struct {
        const char *functions;
        size_t given;
        const char *rest;
    } defaults[] = {
        {" round bround ", 1, ", 0"},
        {" substr substring ", 2, ", 2147483647"},
        {" split ", 2, ", -1"},
        {" regexp_extract regexp_extract_all locate ", 2, ", 1"},
        {" regexp_replace ", 3, ", 1"},
        {" lpad rpad ", 2, ",  "},
        {" replace ", 2, ", "},
        {" from_unixtime unix_timestamp to_unix_timestamp ", 1, ", yyyy-MM-dd HH:mm:ss"},
        {" sort_array ", 1, ", true"},
        {" percentile ", 2, ", 1"},
        {" percentile_approx approx_percentile ", 2, ", 10000"},
    };
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (call->args.count == defaults[i].given && is_among(call->name, defaults[i].functions))
            return put(n, defaults[i].rest);
    return TARN_OK;
}

static tarn_status write_function(namer *n, const tarn_ast_expr *call) {
    const tarn_ast_exprs *args = &call->args;
    static const char casts[] =
        " boolean tinyint smallint int bigint float double decimal string binary date timestamp ";
    if (args->count == 1 && is_among(call->name, casts)) return write_expr(n, args->items[0]);
    bool is_if = strcmp(call->name, "if") == 0;
    if (is_if) TRY(put(n, "("));
    size_t start = n->text.size;
    TRY(put(n, call->name));
    if (is_among(call->name, " if rlike rank dense_rank percent_rank ceil floor sqrt exp power log10 log2 "))
        upper_from(n, start);
    TRY(put(n, call->call.distinct ? "(DISTINCT " : "("));
    if (strcmp(call->name, "count") == 0 && args->count == 1 && args->items[0]->kind == TARN_AST_STAR)
        TRY(put(n, "1"));
    else
        TRY(write_list(n, args, 0));
    TRY(write_defaults(n, call));
    TRY(put(n, is_if ? "))" : ")"));
    if (call->call.filter) TRY(write_between(n, " FILTER (WHERE ", call->call.filter, ")"));
    if (!call->call.over) return TARN_OK;
    return write_window(n, call->call.over,
                        is_among(call->name, " row_number rank dense_rank percent_rank ntile "));
}

static tarn_status write_case(namer *n, const tarn_ast_exprs *args) {
    TRY(put(n, "CASE"));
    for (size_t i = 0; i + 1 < args->count; i++)
        TRY(write_between(n, i % 2 ? " THEN " : " WHEN ", args->items[i], ""));
    const tarn_ast_expr *otherwise = args->items[args->count - 1];
    if (otherwise->kind != TARN_AST_LITERAL || !otherwise->value.is_null)
        TRY(write_between(n, " ELSE ", otherwise, ""));
    return put(n, " END");
}

static tarn_status write_parameter(namer *n, const tarn_ast_expr *parameter) {
    tarn_expr *given;
    TRY(tarn_resolve_parameter(n->scope->binder->q, parameter, &given));
    return write_literal(n, &(tarn_ast_expr){TARN_AST_LITERAL, .type = given->type,
                                             .value = tarn_vector_get(given->constant, 0)});
}

static bool is_between(const tarn_ast_expr *call) {
    if (strcmp(call->name, "and") != 0 || call->args.count != 2) return false;
    const tarn_ast_exprs *low = &call->args.items[0]->args, *high = &call->args.items[1]->args;
    return low->count == 2 && high->count == 2 && low->items[0] == high->items[0];
}

static tarn_status write_infix(namer *n, const tarn_ast_expr *call) {
    const char *sign = strcmp(call->name, "and") == 0  ? "AND"
                       : strcmp(call->name, "or") == 0 ? "OR"
                                                       : call->name;
    for (size_t i = 1; i < call->args.count; i++) TRY(put(n, "("));
    TRY(write_expr(n, call->args.items[0]));
    for (size_t i = 1; i < call->args.count; i++) {
        TRY(tarn_buffer_printf(&n->text, n->err, " %s ", sign));
        TRY(write_between(n, "", call->args.items[i], ")"));
    }
    return TARN_OK;
}

static tarn_status write_operator(namer *n, const tarn_ast_expr *call) {
    /* What comes before the first argument, after it, and after the rest. */
    static const char *const forms[][4] = {
        {"not", "(NOT ", "", ")"},
        {"negative", "(- ", "", ")"},
        {"positive", "(+ ", "", ")"},
        {"~", "~", "", ""},
        {"isnull", "(", " IS NULL", ")"},
        {"isnotnull", "(", " IS NOT NULL", ")"},
        {"in", "(", " IN (", "))"},
        {"[]", "", "[", "]"},
        {"like", "", " LIKE ", ""},
        {"shiftleft", "(", " << ", ")"},
        {"shiftright", "(", " >> ", ")"},
        {"shiftrightunsigned", "(", " >>> ", ")"},
        {"extract", "extract(", " FROM ", ")"},
    };
    const tarn_ast_exprs *args = &call->args;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(call->name, forms[i][0]) != 0) continue;
        TRY(write_between(n, forms[i][1], args->items[0], forms[i][2]));
        TRY(write_list(n, args, 1));
        return put(n, forms[i][3]);
    }
    if (strcmp(call->name, "case") == 0) return write_case(n, args);
    if (is_between(call)) {
        TRY(put(n, "between("));
        TRY(write_list(n, &args->items[0]->args, 0));
        return write_between(n, ", ", args->items[1]->args.items[1], ")");
    }
    bool is_infix = !isalpha((unsigned char)call->name[0]) || is_among(call->name, " and or div ");
    return is_infix ? write_infix(n, call) : write_function(n, call);
}

static tarn_status write_cast(namer *n, const tarn_ast_expr *cast) {
    TRY(write_between(n, cast->is_try ? "TRY_CAST(" : "CAST(", cast->args.items[0], " AS "));
    size_t start = n->text.size;
    TRY(tarn_type_write(cast->type, &n->text, n->err));
    upper_from(n, start);
    return put(n, ")");
}

static tarn_status write_expr(namer *n, const tarn_ast_expr *syntax) {
    if (n->text.size > MAX_NAME_BYTES) return TARN_OK;
    switch (syntax->kind) {
    case TARN_AST_LITERAL: return write_literal(n, syntax);
    case TARN_AST_NAME: return write_name(n, &syntax->names);
    case TARN_AST_STAR: return put(n, "*");
    case TARN_AST_FIELD: TRY(write_between(n, "", syntax->args.items[0], ".")); return put(n, syntax->name);
    case TARN_AST_CALL:
        return syntax->call.is_operator ? write_operator(n, syntax) : write_function(n, syntax);
    case TARN_AST_CAST: return write_cast(n, syntax);
    case TARN_AST_LAMBDA: return write_lambda(n, syntax);
    case TARN_AST_SUBQUERY: return put(n, "scalarsubquery()");
    case TARN_AST_EXISTS: return put(n, "exists()");
    case TARN_AST_IN_SUBQUERY:
        TRY(put(n, "("));
        TRY(write_list(n, &syntax->args, 0));
        return put(n, " IN (listquery()))");
    case TARN_AST_PARAMETER: return write_parameter(n, syntax);
    case TARN_AST_ALIAS:
        TRY(write_between(n, "", syntax->args.items[0], " AS "));
        return put(n, syntax->names.items[0]);
    default: return write_expr(n, syntax->args.items[0]);
    }
}

tarn_status tarn_bind_column_name(const tarn_scope *scope, const tarn_ast_expr *syntax, const char **out) {
    tarn_query *q = scope->binder->q;
    const tarn_ast_expr *column = syntax->kind == TARN_AST_CAST ? syntax->args.items[0] : syntax;
    const tarn_ast_names *names = &column->names;
    if (column->kind == TARN_AST_NAME && !is_bare_function(scope, names) &&
        (column == syntax || count_qualifiers(scope, names) + 1 == names->count)) {
        *out = names->items[names->count - 1];
        return TARN_OK;
    }
    if (tarn_is_time_window(syntax)) {
        *out = syntax->name;
        return TARN_OK;
    }
    namer n = {.scope = scope, .text.budget = q->env.budget, .err = q->err};
    tarn_status status = write_expr(&n, syntax);
    if (!status) *out = tarn_arena_text(&q->arena, n.text.size ? (const char *)n.text.data : "", n.text.size);
    tarn_buffer_done(&n.text);
    TRY(status);
    TRY_ALLOC(*out, q->err);
    return TARN_OK;
}
