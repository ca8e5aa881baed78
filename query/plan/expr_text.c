/* Expressions as text. */
#include <ctype.h>

#include "core/value_text.h"
#include "functions/function.h"

/* Longer lists are cut. */
#define SHOWN_ARGUMENTS 24

typedef struct {
    const tarn_query *query;
    tarn_buffer *out;
    tarn_error *err;
} printer;

#define PRINT(p, ...) tarn_buffer_printf((p)->out, (p)->err, __VA_ARGS__)

static tarn_status write_expr(const printer *p, const tarn_expr *expr);

static tarn_status write_value(const printer *p, const tarn_vector *v, size_t row) {
    if (tarn_vector_is_null(v, row)) return PRINT(p, "NULL");
    if (tarn_type_is_nested(v->type)) return PRINT(p, "<%s>", tarn_type_name(v->type).text);
    tarn_value value = tarn_vector_get(v, row);
    if (v->type->id == TARN_BINARY) return PRINT(p, "<%u bytes>", value.text.length);
    const char *quote = v->type->id >= TARN_STRING && v->type->id <= TARN_TIME ? "'" : "";
    TRY(PRINT(p, "%s", quote));
    TRY(tarn_value_write(v->type, &value, TARN_TEXT_CAST, p->query->settings->time_zone, p->out, p->err));
    return PRINT(p, "%s", quote);
}

static tarn_status write_list(const printer *p, tarn_expr *const *args, size_t count, const char *separator) {
    TRY(PRINT(p, "("));
    for (size_t i = 0; i < MIN(count, SHOWN_ARGUMENTS); i++) {
        if (i) TRY(PRINT(p, "%s", separator));
        TRY(write_expr(p, args[i]));
    }
    if (count > SHOWN_ARGUMENTS) TRY(PRINT(p, "%s... %zu more", separator, count - SHOWN_ARGUMENTS));
    return PRINT(p, ")");
}

static tarn_status write_infix(const printer *p, const tarn_expr *expr, const char *sign) {
    TRY(PRINT(p, "("));
    TRY(write_expr(p, expr->args[0]));
    TRY(PRINT(p, " %s ", sign));
    TRY(write_expr(p, expr->args[1]));
    return PRINT(p, ")");
}

static tarn_status write_call(const printer *p, const tarn_expr *expr) {
    const char *name = expr->call.function->name;
    if (expr->arg_count == 2 && ispunct((unsigned char)name[0]) && name[0] != '_')
        return write_infix(p, expr, name);
    TRY(PRINT(p, "%s%s", name, expr->call.distinct ? " DISTINCT " : ""));
    TRY(write_list(p, expr->args, expr->arg_count - expr->call.has_filter, ", "));
    if (!expr->call.has_filter) return TARN_OK;
    TRY(PRINT(p, " FILTER "));
    return write_expr(p, expr->args[expr->arg_count - 1]);
}

static tarn_status write_case(const printer *p, const tarn_expr *expr) {
    TRY(PRINT(p, "CASE"));
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(PRINT(p, "%s", i % 2 ? " THEN " : i + 1 < expr->arg_count ? " WHEN " : " ELSE "));
        TRY(write_expr(p, expr->args[i]));
    }
    return PRINT(p, " END");
}

static tarn_status write_expr(const printer *p, const tarn_expr *expr) {
    static const char *const signs[] = {"=", "<>", "<", "<=", ">", ">="};
    switch (expr->kind) {
    case TARN_EXPR_COLUMN:
        if (expr->column.name && *expr->column.name) return PRINT(p, "%s", expr->column.name);
        return PRINT(p, "#%u", expr->column.id);
    case TARN_EXPR_CONSTANT: return write_value(p, expr->constant, 0);
    case TARN_EXPR_CAST:
        TRY(PRINT(p, "%s(", expr->cast_mode == TARN_CAST_TRY ? "TRY_CAST" : "CAST"));
        TRY(write_expr(p, expr->args[0]));
        return PRINT(p, " AS %s)", tarn_type_name(expr->type).text);
    case TARN_EXPR_COMPARE: return write_infix(p, expr, signs[expr->comparison]);
    case TARN_EXPR_SAME: return write_infix(p, expr, "<=>");
    case TARN_EXPR_AND: return write_list(p, expr->args, expr->arg_count, " AND ");
    case TARN_EXPR_OR: return write_list(p, expr->args, expr->arg_count, " OR ");
    case TARN_EXPR_NOT: TRY(PRINT(p, "NOT ")); return write_expr(p, expr->args[0]);
    case TARN_EXPR_IS_NULL: TRY(write_expr(p, expr->args[0])); return PRINT(p, " IS NULL");
    case TARN_EXPR_IN:
        TRY(write_expr(p, expr->args[0]));
        TRY(PRINT(p, " IN "));
        return write_list(p, expr->args + 1, expr->arg_count - 1, ", ");
    case TARN_EXPR_CASE: return write_case(p, expr);
    case TARN_EXPR_COALESCE:
        TRY(PRINT(p, "coalesce"));
        return write_list(p, expr->args, expr->arg_count, ", ");
    case TARN_EXPR_FIELD:
        TRY(write_expr(p, expr->args[0]));
        return PRINT(p, ".%s", expr->args[0]->type->fields[expr->field].name);
    case TARN_EXPR_LAMBDA:
        TRY(write_list(p, expr->args, expr->arg_count - 1, ", "));
        TRY(PRINT(p, " -> "));
        return write_expr(p, expr->args[expr->arg_count - 1]);
    case TARN_EXPR_SUBQUERY: return PRINT(p, "subquery()");
    default: return write_call(p, expr);
    }
}

tarn_status tarn_expr_write(const tarn_query *q, const tarn_expr *expr, tarn_buffer *out, tarn_error *err) {
    return write_expr(&(printer){q, out, err}, expr);
}
