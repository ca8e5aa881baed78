/* Function calls, with the special forms that look like them, and windows. */
#include "sql/syntax.h"

static tarn_ast_edge frame_edge(tarn_parser *p) {
    if (take(p, "UNBOUNDED PRECEDING")) return (tarn_ast_edge){TARN_AST_UNBOUNDED_PRECEDING};
    if (take(p, "UNBOUNDED FOLLOWING")) return (tarn_ast_edge){TARN_AST_UNBOUNDED_FOLLOWING};
    if (take(p, "CURRENT ROW")) return (tarn_ast_edge){TARN_AST_CURRENT_ROW};
    tarn_ast_expr *offset = tarn_syntax_value(p);
    if (take(p, "PRECEDING")) return (tarn_ast_edge){TARN_AST_PRECEDING, offset};
    if (!take(p, "FOLLOWING")) tarn_syntax_expected(p, "PRECEDING or FOLLOWING");
    return (tarn_ast_edge){TARN_AST_FOLLOWING, offset};
}

tarn_ast_window *tarn_syntax_window(tarn_parser *p) {
    tarn_ast_window *window = NODE(p, window);
    window->position = here(p);
    if (!take(p, "(")) {
        window->reference = tarn_syntax_name(p);
        return window;
    }
    if (is_name(peek(p, 0)) && tarn_syntax_match(p, 1, ")")) window->reference = tarn_syntax_name(p);
    if (take(p, "PARTITION BY") || take(p, "DISTRIBUTE BY") || take(p, "CLUSTER BY"))
        window->partition_by = tarn_syntax_list(p, tarn_syntax_expr);
    if (take(p, "ORDER BY") || take(p, "SORT BY")) window->order_by = tarn_syntax_orders(p);
    window->is_range = take(p, "RANGE");
    window->has_frame = window->is_range || take(p, "ROWS");
    if (window->has_frame) {
        bool between = take(p, "BETWEEN");
        window->start = frame_edge(p);
        if (between) expect(p, "AND");
        window->end = between ? frame_edge(p) : (tarn_ast_edge){TARN_AST_CURRENT_ROW};
    }
    expect(p, ")");
    return window;
}

static tarn_ast_expr *argument(tarn_parser *p) {
    if (!tarn_syntax_match(p, 1, "=>")) return tarn_syntax_expr(p);
    tarn_ast_expr *named = tarn_syntax_node(p, TARN_AST_NAMED_ARG, here(p));
    named->name = tarn_syntax_name(p);
    advance(p);
    tarn_syntax_add_arg(p, named, tarn_syntax_expr(p));
    return named;
}

static void arguments(tarn_parser *p, tarn_ast_expr *call, tarn_ast_expr *(*rule)(tarn_parser *)) {
    if (at(p, ")")) return;
    do tarn_syntax_add_arg(p, call, rule(p));
    while (take(p, ","));
}

/* Up to and with the "(". */
static tarn_ast_expr *open_call(tarn_parser *p) {
    tarn_ast_expr *call = tarn_syntax_node(p, TARN_AST_CALL, here(p));
    call->name = tarn_syntax_lower(p, tarn_syntax_name(p));
    expect(p, "(");
    return call;
}

tarn_ast_expr *tarn_syntax_plain_call(tarn_parser *p) {
    tarn_ast_expr *call = open_call(p);
    arguments(p, call, argument);
    expect(p, ")");
    return call;
}

static tarn_ast_expr *cast(tarn_parser *p) {
    tarn_position position = here(p);
    bool is_try = at(p, "TRY_CAST");
    advance(p);
    expect(p, "(");
    tarn_ast_expr *operand = tarn_syntax_expr(p);
    expect(p, "AS");
    tarn_ast_expr *expr = tarn_syntax_cast(p, operand, tarn_syntax_type(p));
    expr->position = position;
    expr->is_try = is_try;
    expect(p, ")");
    return expr;
}

/* A bare word such as YEAR, as a string. */
static void keyword_argument(tarn_parser *p, tarn_ast_expr *call) {
    tarn_position position = here(p);
    const char *word = at_kind(p, TARN_TOKEN_STRING) ? tarn_syntax_string(p) : tarn_syntax_name(p);
    tarn_value value = {.text = tarn_string_of(word, strlen(word))};
    tarn_syntax_add_arg(p, call, tarn_syntax_constant(p, position, tarn_type_of(TARN_STRING), value));
}

static void extract_arguments(tarn_parser *p, tarn_ast_expr *call) {
    if (tarn_syntax_match(p, 1, "FROM")) {
        keyword_argument(p, call);
        advance(p);
    }
    arguments(p, call, tarn_syntax_expr);
}

static void trim_arguments(tarn_parser *p, tarn_ast_expr *call) {
    if (!tarn_syntax_match(p, 1, ")") && !take(p, "BOTH"))
        call->name = take(p, "LEADING") ? "ltrim" : take(p, "TRAILING") ? "rtrim" : "trim";
    take(p, "FROM");
    do tarn_syntax_add_arg(p, call, tarn_syntax_expr(p));
    while (take(p, "FROM") || take(p, ","));
}

/* SUBSTRING(s FROM 1 FOR 2), POSITION(a IN b), OVERLAY(s PLACING t FROM 1 FOR 2); or with commas. */
static void worded_arguments(tarn_parser *p, tarn_ast_expr *call) {
    bool is_position = strcmp(call->name, "position") == 0;
    do tarn_syntax_add_arg(p, call, is_position ? tarn_syntax_value(p) : tarn_syntax_expr(p));
    while (take(p, ",") ||
           (is_position ? take(p, "IN") : take(p, "FROM") || take(p, "FOR") || take(p, "PLACING")));
}

/* With a unit first, dateadd and datediff are timestampadd and timestampdiff. */
static void date_arguments(tarn_parser *p, tarn_ast_expr *call) {
    static const char *const units[] = {"YEAR ,",   "QUARTER ,",     "MONTH ,",       "WEEK ,",
                                        "DAY ,",    "DAYOFYEAR ,",   "HOUR ,",        "MINUTE ,",
                                        "SECOND ,", "MILLISECOND ,", "MICROSECOND ,", NULL};
    size_t commas = 0;
    for (size_t i = 0; peek(p, i)->kind != TARN_TOKEN_END && !tarn_syntax_match(p, i, ")");) {
        commas += tarn_syntax_match(p, i, ",");
        i = tarn_syntax_match(p, i, "(") ? past_parentheses(p, i) : i + 1;
    }
    if (commas == 2 && tarn_syntax_match_any(p, 0, units)) {
        call->name = strstr(call->name, "add") ? "timestampadd" : "timestampdiff";
        keyword_argument(p, call);
        advance(p);
    }
    arguments(p, call, tarn_syntax_expr);
}

static void struct_arguments(tarn_parser *p, tarn_ast_expr *call) {
    arguments(p, call, tarn_syntax_aliased);
}

static void ordinary_arguments(tarn_parser *p, tarn_ast_expr *call) {
    if (!tarn_syntax_match(p, 1, ")") && !tarn_syntax_match(p, 1, ",") && !take(p, "ALL"))
        call->call.distinct = take(p, "DISTINCT");
    arguments(p, call, argument);
}

static const struct {
    const char *name;
    void (*read)(tarn_parser *, tarn_ast_expr *call);
} special_forms[] = {
    {"extract", extract_arguments},   {"trim", trim_arguments},          {"substring", worded_arguments},
    {"substr", worded_arguments},     {"position", worded_arguments},    {"overlay", worded_arguments},
    {"timestampadd", date_arguments}, {"timestampdiff", date_arguments}, {"dateadd", date_arguments},
    {"date_add", date_arguments},     {"datediff", date_arguments},      {"date_diff", date_arguments},
    {"timediff", date_arguments},     {"struct", struct_arguments},
};

static void null_treatment(tarn_parser *p, tarn_ast_expr *call) {
    if (take(p, "IGNORE NULLS"))
        call->call.ignore_nulls = true;
    else if (take(p, "RESPECT NULLS"))
        call->call.respect_nulls = true;
}

static void call_clauses(tarn_parser *p, tarn_ast_expr *call) {
    uint32_t deepest_outside = p->deepest;
    p->deepest = 0;
    if (take(p, "WITHIN GROUP (")) {
        expect(p, "ORDER BY");
        call->call.within_group = tarn_syntax_orders(p);
        expect(p, ")");
    }
    if (take(p, "FILTER ( WHERE")) {
        call->call.filter = tarn_syntax_expr(p);
        expect(p, ")");
    }
    null_treatment(p, call);
    if ((at(p, "OVER (") || (is_name(peek(p, 1)) && !at(p, "OVER FROM"))) && take(p, "OVER"))
        call->call.over = tarn_syntax_window(p);
    tarn_syntax_deepen(p, &call->depth, p->deepest);
    p->deepest = MAX(p->deepest, deepest_outside);
}

tarn_ast_expr *tarn_syntax_call(tarn_parser *p) {
    if (at(p, "CAST") || at(p, "TRY_CAST")) return cast(p);
    tarn_ast_expr *call = open_call(p);
    size_t form = 0;
    while (form < COUNT_OF(special_forms) && strcmp(special_forms[form].name, call->name) != 0) form++;
    (form < COUNT_OF(special_forms) ? special_forms[form].read : ordinary_arguments)(p, call);
    null_treatment(p, call);
    expect(p, ")");
    call_clauses(p, call);
    return call;
}
