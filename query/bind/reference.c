/* What a name in an expression stands for: a lambda's parameter, a column, an item of the select list, a
 * column of an outer query, or a function written without parentheses. */
#include <strings.h>

#include "bind/select.h"

/* The value that the first `used` parts of a name stand for; NULL if none was found. */
typedef struct {
    tarn_expr *expr;
    size_t used;
} match;

static tarn_status match_column(tarn_query *q, const tarn_plan_column *column, const tarn_ast_expr *name,
                                size_t used, match *out) {
    TRY_ALLOC(out->expr = tarn_column_reference(q, column), q->err);
    out->expr->position = name->position;
    out->used = used;
    return TARN_OK;
}

static tarn_status find_parameter(const tarn_scope *scope, const tarn_ast_expr *name, match *out) {
    for (const tarn_lambda_scope *lambda = scope->lambda; lambda; lambda = lambda->outer)
        for (size_t i = 0; i < lambda->parameters.count; i++)
            if (strcasecmp(lambda->parameters.items[i].name, name->names.items[0]) == 0)
                return match_column(scope->binder->q, &lambda->parameters.items[i], name, 1, out);
    return TARN_OK;
}

static tarn_status find_column(const tarn_scope *scope, const tarn_ast_expr *name, match *out) {
    tarn_query *q = scope->binder->q;
    const tarn_source_column *column;
    size_t used;
    TRY(tarn_source_find(q, scope->source, &name->names, name->position, &column, &used));
    return column ? match_column(q, &column->column, name, used, out) : TARN_OK;
}

static tarn_status find_item(tarn_scope *scope, const tarn_ast_expr *name, match *out) {
    const tarn_select *select = scope->select;
    const char *wanted = name->names.items[0];
    const tarn_select_item *found = NULL;
    const tarn_source_column *output = tarn_source_named(&select->outputs, wanted);
    bool is_lateral = scope->clause == TARN_IN_SELECT;
    for (; output; output = tarn_source_previous(&select->outputs, output)) {
        const tarn_select_item *item = &select->items.items[output - select->outputs.columns.items];
        if (is_lateral && !item->has_alias) continue;
        if (found && (is_lateral || !tarn_expr_equal(found->expr, item->expr)))
            return tarn_query_fail(scope->binder->q, name->position,
                                   is_lateral ? "AMBIGUOUS_LATERAL_COLUMN_ALIAS" : "AMBIGUOUS_REFERENCE",
                                   "more than one item of the select list is named `%s`", wanted);
        found = item;
    }
    if (!found) return TARN_OK;
    out->used = 1;
    return tarn_select_item_value(scope, (size_t)(found - select->items.items), name->position, &out->expr);
}

/* Whether an item of the select list wins over a column of the same name. */
static bool prefers_items(const tarn_scope *scope, const tarn_ast_expr *name) {
    if (scope->in_aggregate || (scope->clause != TARN_IN_ORDER_BY && scope->clause != TARN_IN_HAVING))
        return false;
    const tarn_source *source = scope->source;
    if (name->names.count > 1) {
        const tarn_source_column *column = tarn_source_named(source, name->names.items[1]);
        for (; column; column = tarn_source_previous(source, column))
            if (tarn_source_qualifies(column, &name->names, 1)) return false;
    }
    if (scope->clause == TARN_IN_ORDER_BY) return true;
    const tarn_source_column *column = tarn_source_named(source, name->names.items[0]);
    for (; column; column = tarn_source_previous(source, column)) {
        tarn_expr key = {
            .kind = TARN_EXPR_COLUMN, .type = column->column.type, .column.id = column->column.id};
        if (!column->hidden && tarn_expr_table_find(&scope->select->keys, &key) >= 0) return false;
    }
    return true;
}

static tarn_status find_in_scope(tarn_scope *scope, const tarn_ast_expr *name, bool is_outer, match *out) {
    bool sees_items = scope->select && !(is_outer && scope->clause == TARN_IN_SELECT);
    if (!is_outer) TRY(find_parameter(scope, name, out));
    if (!out->expr && sees_items && prefers_items(scope, name)) TRY(find_item(scope, name, out));
    if (!out->expr) TRY(find_column(scope, name, out));
    if (!out->expr && sees_items) TRY(find_item(scope, name, out));
    return TARN_OK;
}

static tarn_status find_bare_function(tarn_scope *scope, const tarn_ast_expr *name, match *out) {
    static const char *const bare[] = {"current_date", "current_timestamp", "current_time",
                                       "current_user", "session_user",      "user"};
    if (name->names.count != 1) return TARN_OK;
    tarn_ast_expr call = {.kind = TARN_AST_CALL, .position = name->position};
    for (size_t i = 0; i < COUNT_OF(bare); i++)
        if (strcasecmp(bare[i], name->names.items[0]) == 0) call.name = bare[i];
    if (strcasecmp("grouping__id", name->names.items[0]) == 0) call.name = "grouping_id";
    out->used = 1;
    return call.name ? tarn_bind_call(scope, &call, &out->expr) : TARN_OK;
}

/* The columns that no table has. */
static tarn_status find_implied(tarn_scope *scope, const tarn_ast_expr *name, match *out) {
    const tarn_ast_names *names = &name->names;
    if (strcasecmp(names->items[0], "window") == 0) *out = (match){tarn_time_window_column(scope->source), 1};
    if (strcasecmp(names->items[0], "session_window") == 0 && scope->select && scope->select->session.start)
        return match_column(scope->binder->q, &scope->select->session.column, name, 1, out);
    if (names->count < 2 || strcasecmp(names->items[names->count - 2], "_metadata") != 0) return TARN_OK;
    out->used = names->count;
    return tarn_bind_file_metadata(scope, names->items[names->count - 1], name->position, &out->expr);
}

static void offer_columns(tarn_query *q, const tarn_source *source, bool qualified,
                          tarn_suggestions *nearest) {
    for (size_t i = 0; i < source->columns.count; i++) {
        const tarn_source_column *column = &source->columns.items[i];
        const char *name = column->column.name;
        if (qualified && column->table) name = tarn_arena_printf(&q->arena, "%s.%s", column->table, name);
        if (name) tarn_suggestions_offer(nearest, name);
    }
}

static tarn_status fail_unresolved(const tarn_scope *scope, const tarn_ast_expr *name) {
    tarn_query *q = scope->binder->q;
    const tarn_ast_names *names = &name->names;
    const char *last = names->items[names->count - 1];
    const char *qualified =
        names->count > 1 ? tarn_arena_printf(&q->arena, "%s.%s", names->items[names->count - 2], last) : NULL;
    tarn_suggestions nearest = {.wanted = qualified ? qualified : last};
    for (const tarn_scope *level = scope; level; level = level->outer)
        offer_columns(q, level->source, qualified != NULL, &nearest);
    for (size_t i = 0; scope->select && i < scope->select->items.count; i++)
        if (scope->select->items.items[i].has_alias)
            tarn_suggestions_offer(&nearest, scope->select->outputs.columns.items[i].column.name);
    tarn_error_set(
        q->err, nearest.count ? "UNRESOLVED_COLUMN.WITH_SUGGESTION" : "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
        "there is no column named %s", tarn_names_text(q, names));
    tarn_suggestions_append(&nearest, q->err);
    tarn_error_point_at(q->err, q->text, q->text_length, name->position);
    return TARN_INVALID;
}

tarn_status tarn_bind_field(tarn_query *q, tarn_expr **expr, const char *field, tarn_position position) {
    tarn_expr *args[] = {*expr, tarn_expr_string(q, field, strlen(field))};
    TRY_ALLOC(args[1], q->err);
    return tarn_call_function(q, ".", args, 2, position, expr);
}

tarn_status tarn_bind_name(tarn_scope *scope, const tarn_ast_expr *name, tarn_expr **out) {
    match found = {0};
    for (tarn_scope *level = scope; level && !found.expr; level = level->outer)
        TRY(find_in_scope(level, name, level != scope, &found));
    if (!found.expr) TRY(find_bare_function(scope, name, &found));
    if (!found.expr) TRY(find_implied(scope, name, &found));
    if (!found.expr) return fail_unresolved(scope, name);
    for (size_t i = found.used; i < name->names.count; i++)
        TRY(tarn_bind_field(scope->binder->q, &found.expr, name->names.items[i], name->position));
    *out = found.expr;
    return TARN_OK;
}
