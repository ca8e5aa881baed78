#include "sql/outline.h"

#include <strings.h>

#include "core/value_text.h"
#include "sql/lexer.h"

#define PUT(text) TRY(tarn_buffer_append_text(out, text, err))

static tarn_status write_quoted(const char *text, char quote, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_buffer_append(out, &quote, 1, err));
    for (; *text; text++) {
        if (*text == quote || (*text == '\\' && quote != '`')) PUT(quote == '`' ? "`" : "\\");
        TRY(tarn_buffer_append(out, text, 1, err));
        if (quote != '`' && text[0] == '$' && text[1] == '{') PUT("\\"); /* or it would be a variable */
    }
    return tarn_buffer_append(out, &quote, 1, err);
}

tarn_status tarn_sql_write_name(const char *name, tarn_buffer *out, tarn_error *err) {
    static const char *const not_names[] = {"null",  "true",   "false", "from",     "select",
                                            "where", "having", "then",  "and",      "or",
                                            "not",   "case",   "all",   "distinct", "constraint"};
    tarn_lexer lexer = {name, strlen(name)};
    tarn_token token = tarn_lexer_next(&lexer);
    bool plain = token.kind == TARN_TOKEN_WORD && token.length == lexer.length;
    for (size_t i = 0; i < COUNT_OF(not_names); i++) plain &= strcasecmp(name, not_names[i]) != 0;
    return plain ? tarn_buffer_append_text(out, name, err) : write_quoted(name, '`', out, err);
}

tarn_status tarn_sql_write_names(const char *const *names, size_t count, const char *separator,
                                 tarn_buffer *out, tarn_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (i) PUT(separator);
        TRY(tarn_sql_write_name(names[i], out, err));
    }
    return TARN_OK;
}

tarn_status tarn_sql_write_string(const char *text, tarn_buffer *out, tarn_error *err) {
    return write_quoted(text, '\'', out, err);
}

tarn_status tarn_sql_write_type(const tarn_type *type, tarn_buffer *out, tarn_error *err) {
    if (!tarn_type_is_nested(type)) return tarn_type_write(type, out, err);
    PUT(type->id == TARN_ARRAY ? "array<" : type->id == TARN_MAP ? "map<" : "struct<");
    for (size_t i = 0; i < type->field_count; i++) {
        if (i) PUT(",");
        if (type->id == TARN_STRUCT) {
            TRY(tarn_sql_write_name(type->fields[i].name, out, err));
            PUT(":");
        }
        TRY(tarn_sql_write_type(type->fields[i].type, out, err));
        if (type->id == TARN_STRUCT && type->fields[i].not_null) PUT(" NOT NULL");
    }
    return tarn_buffer_append_text(out, ">", err);
}

static tarn_status write_list(const tarn_ast_exprs *list, tarn_buffer *out, tarn_error *err) {
    for (size_t i = 0; i < list->count; i++) {
        if (i) PUT(", ");
        TRY(tarn_ast_expr_write(list->items[i], out, err));
    }
    return TARN_OK;
}

static tarn_status write_head(const tarn_ast_expr *expr, tarn_buffer *out, tarn_error *err) {
    static const char *const words[] = {[TARN_AST_STAR] = "*",
                                        [TARN_AST_FIELD] = ".",
                                        [TARN_AST_CAST] = "cast ",
                                        [TARN_AST_LAMBDA] = "->",
                                        [TARN_AST_SUBQUERY] = "subquery",
                                        [TARN_AST_EXISTS] = "exists",
                                        [TARN_AST_IN_SUBQUERY] = "in subquery",
                                        [TARN_AST_PARAMETER] = ":",
                                        [TARN_AST_ALIAS] = "=",
                                        [TARN_AST_NAMED_ARG] = ""};
    TRY(tarn_sql_write_names(expr->names.items, expr->names.count, ".", out, err));
    if (words[expr->kind]) PUT(words[expr->kind]);
    if (expr->name) PUT(expr->name);
    if (expr->kind == TARN_AST_CAST) return tarn_type_write(expr->type, out, err);
    if (expr->kind != TARN_AST_LITERAL) return TARN_OK;
    const char *quote = expr->type->id == TARN_STRING ? "'" : "";
    PUT(quote);
    TRY(tarn_value_write(expr->type, &expr->value, TARN_TEXT_EXCHANGE, NULL, out, err));
    return tarn_buffer_append_text(out, quote, err);
}

/* Some forms share a node, so a tree in full can be far longer than its text. */
#define LONGEST_OUTLINE (16 << 20)

tarn_status tarn_ast_expr_write(const tarn_ast_expr *expr, tarn_buffer *out, tarn_error *err) {
    if (out->size > LONGEST_OUTLINE) return tarn_buffer_append_text(out, "...", err);
    TRY(write_head(expr, out, err));
    if (!expr->args.count && expr->kind != TARN_AST_CALL) return TARN_OK;
    PUT(expr->call.distinct ? "(DISTINCT " : "(");
    TRY(write_list(&expr->args, out, err));
    return tarn_buffer_append_text(out, expr->call.over ? ") OVER ..." : ")", err);
}

typedef struct {
    tarn_buffer *out;
    tarn_error *err;
    int indent;
} outline;

/* One line, under which the next ones go. */
static tarn_status open_line(outline *o, const char *title, const char *name, const tarn_ast_exprs *exprs) {
    TRY(tarn_buffer_printf(o->out, o->err, "%*s%s%s%s%s", 2 * o->indent++, "", title, name ? " " : "",
                           name ? name : "", exprs ? " " : ""));
    if (exprs) TRY(write_list(exprs, o->out, o->err));
    return tarn_buffer_append_text(o->out, "\n", o->err);
}

static tarn_status open_clause(outline *o, const char *title, tarn_ast_expr *expr) {
    return expr ? open_line(o, title, NULL, &(tarn_ast_exprs){&expr, 1}) : TARN_OK;
}

static tarn_status outline_query(outline o, const tarn_ast_query *query);

static tarn_status outline_from(outline o, const tarn_ast_from *from) {
    static const char *const titles[] = {"Table",       "Subquery", "Function", "Join",
                                         "LateralView", "Pivot",    "Unpivot",  "Sample"};
    static const char *const joins[] = {"inner", "cross", "left", "right", "full", "semi", "anti"};
    const tarn_ast_names *parts = &from->table.parts;
    const char *name = from->kind == TARN_AST_FROM_JOIN ? joins[from->join.kind]
                       : parts->count                   ? parts->items[parts->count - 1]
                                                        : from->table.path;
    tarn_ast_expr *expr = from->function ? from->function : from->join.on;
    if (from->alias) TRY(open_line(&o, "Alias", from->alias, NULL));
    TRY(open_line(&o, titles[from->kind], name, expr ? &(tarn_ast_exprs){&expr, 1} : NULL));
    if (from->left) TRY(outline_from(o, from->left));
    if (from->right) TRY(outline_from(o, from->right));
    return from->query ? outline_query(o, from->query) : TARN_OK;
}

static tarn_status outline_select(outline o, const tarn_ast_select *select) {
    static const char *const groups[] = {"GroupBy", "Rollup", "Cube", "GroupingSets"};
    TRY(open_clause(&o, "Qualify", select->qualify));
    TRY(open_line(&o, select->distinct ? "SelectDistinct" : "Select", NULL, &select->items));
    TRY(open_clause(&o, "Having", select->having));
    for (size_t i = 0; i < select->group_by.count; i++) {
        const tarn_ast_group *group = &select->group_by.items[i];
        o.indent -= i > 0;
        TRY(open_line(&o, groups[group->kind], NULL, group->exprs.count ? &group->exprs : NULL));
    }
    TRY(open_clause(&o, "Where", select->where));
    return select->from ? outline_from(o, select->from) : TARN_OK;
}

static tarn_status outline_query(outline o, const tarn_ast_query *query) {
    static const char *const titles[] = {NULL, "Values", "Union", "Intersect", "Except", "Subquery"};
    for (size_t i = 0; i < query->ctes.count; i++) {
        outline inner = o;
        TRY(open_line(&inner, "With", query->ctes.items[i].name, NULL));
        TRY(outline_query(inner, query->ctes.items[i].query));
    }
    TRY(open_clause(&o, "Limit", query->limit));
    TRY(open_clause(&o, "Offset", query->offset));
    for (size_t i = 0; i < query->order_by.count; i++) {
        const tarn_ast_order *order = &query->order_by.items[i];
        o.indent -= i > 0;
        TRY(open_clause(&o, order->descending ? "OrderByDescending" : "OrderBy", order->expr));
    }
    if (query->select) return outline_select(o, query->select);
    TRY(open_line(&o, titles[query->kind], query->all ? "all" : NULL, NULL));
    for (size_t i = 0; i < query->inputs.count; i++) TRY(outline_query(o, query->inputs.items[i]));
    return TARN_OK;
}

tarn_status tarn_ast_outline(const tarn_ast_query *query, tarn_buffer *out, tarn_error *err) {
    return outline_query((outline){out, err}, query);
}

static tarn_status outline_assignments(outline o, const tarn_ast_assignments *assignments) {
    for (size_t i = 0; i < assignments->count; i++) {
        tarn_ast_assignment *assignment = &assignments->items[i];
        const tarn_ast_names *column = &assignment->column;
        outline inner = o;
        TRY(open_line(&inner, "Set", column->count ? column->items[column->count - 1] : NULL,
                      &(tarn_ast_exprs){&assignment->value, 1}));
    }
    return TARN_OK;
}

static tarn_status outline_merge_clause(outline o, const tarn_ast_merge_clause *clause) {
    static const char *const matches[] = {"WhenMatched", "WhenNotMatched", "WhenNotMatchedBySource"};
    static const char *const actions[] = {"Update", "Delete", "Insert"};
    tarn_ast_expr *condition = clause->condition;
    TRY(open_line(&o, matches[clause->match], NULL, condition ? &(tarn_ast_exprs){&condition, 1} : NULL));
    TRY(open_line(&o, actions[clause->action], clause->star ? "*" : NULL, NULL));
    return outline_assignments(o, &clause->assignments);
}

tarn_status tarn_statement_outline(const tarn_statement *s, tarn_buffer *out, tarn_error *err) {
    if (s->query) return tarn_ast_outline(s->query, out, err);
    outline o = {out, err};
    TRY(open_line(&o, s->source ? "Merge" : s->kind == TARN_SQL_DELETE ? "Delete" : "Update", NULL, NULL));
    TRY(outline_assignments(o, &s->assignments));
    for (size_t i = 0; i < s->clauses.count; i++) TRY(outline_merge_clause(o, &s->clauses.items[i]));
    TRY(open_clause(&o, s->source ? "On" : "Where", s->where));
    TRY(outline_from(o, &(tarn_ast_from){.kind = TARN_AST_FROM_TABLE, .table = s->table, .alias = s->alias}));
    return s->source ? outline_from(o, s->source) : TARN_OK;
}
