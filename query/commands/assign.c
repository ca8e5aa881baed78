#include "commands/assign.h"

#include <strings.h>

#include "functions/coerce.h"
#include "functions/function.h"

tarn_status tarn_storable_type(tarn_query *q, const tarn_type *type, const tarn_type **out) {
    *out = type->nanos ? tarn_type_of(type->id) : type;
    if (!tarn_type_is_nested(type)) return TARN_OK;
    tarn_field *fields;
    NEW(fields, type->field_count, &q->arena, q->err);
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = (tarn_field){type->fields[i].name, .not_null = type->id == TARN_MAP && i == 0};
        TRY(tarn_storable_type(q, type->fields[i].type, &fields[i].type));
    }
    TRY_ALLOC(*out = tarn_type_nested(&q->arena, type->id, fields, type->field_count), q->err);
    return TARN_OK;
}

/* Whether matching fields by position gives the same as matching them by name. */
static bool names_line_up(const tarn_type *from, const tarn_type *to) {
    if (from->id != to->id || !tarn_type_is_nested(to)) return true;
    if (from->field_count != to->field_count) return false;
    for (size_t i = 0; i < to->field_count; i++) {
        if (to->id == TARN_STRUCT && strcasecmp(from->fields[i].name, to->fields[i].name) != 0) return false;
        if (!names_line_up(from->fields[i].type, to->fields[i].type)) return false;
    }
    return true;
}

static tarn_status assign_by_name(tarn_query *q, tarn_expr **value, const tarn_type *type);

static tarn_status rebuild_struct(tarn_query *q, tarn_expr **value, const tarn_type *type) {
    const tarn_type *from = (*value)->type;
    for (size_t i = 0; i < from->field_count; i++)
        if (tarn_type_find_field(type, from->fields[i].name) < 0)
            return tarn_fail(q->err, TARN_INVALID, "INCOMPATIBLE_DATA_FOR_TABLE",
                             "the table has no field `%s`; schema merging (--merge-schema) adds it",
                             from->fields[i].name);
    tarn_expr **args, *rebuilt;
    NEW(args, 2 * type->field_count, &q->arena, q->err);
    for (size_t i = 0; i < type->field_count; i++) {
        const tarn_field *field = &type->fields[i];
        int place = tarn_type_find_field(from, field->name);
        TRY_ALLOC(args[2 * i] = tarn_expr_string(q, field->name, strlen(field->name)), q->err);
        TRY_ALLOC(args[2 * i + 1] = place < 0 ? tarn_expr_null(q, field->type)
                                              : tarn_expr_field(q, *value, (uint32_t)place),
                  q->err);
        TRY(assign_by_name(q, &args[2 * i + 1], field->type));
    }
    TRY(tarn_call_function(q, "named_struct", args, 2 * type->field_count, (*value)->position, &rebuilt));
    TRY_ALLOC(*value =
                  tarn_expr_if(q, tarn_expr_is_null(q, *value), tarn_expr_null(q, rebuilt->type), rebuilt),
              q->err);
    return TARN_OK;
}

/* Assigns one part of each entry: an array's element, or a map's key or value. */
static tarn_status rebuild_entries(tarn_query *q, tarn_expr **value, const char *function, size_t part,
                                   const tarn_type *type) {
    const tarn_type *from = (*value)->type;
    if (names_line_up(from->fields[part].type, type)) return TARN_OK;
    tarn_expr *lambda_args[3], *lambda;
    size_t count = from->field_count;
    for (size_t i = 0; i < count; i++)
        TRY_ALLOC(lambda_args[i] =
                      tarn_expr_column(q, tarn_query_new_column(q), from->fields[i].type, "item"),
                  q->err);
    lambda_args[count] = lambda_args[part];
    TRY(assign_by_name(q, &lambda_args[count], type));
    TRY_ALLOC(lambda = tarn_expr_new(q, TARN_EXPR_LAMBDA, lambda_args[count]->type, lambda_args, count + 1),
              q->err);
    return tarn_call_function(q, function, (tarn_expr *[]){*value, lambda}, 2, (*value)->position, value);
}

static tarn_status assign_by_name(tarn_query *q, tarn_expr **value, const tarn_type *type) {
    if (!names_line_up((*value)->type, type)) {
        if (type->id == TARN_STRUCT) {
            TRY(rebuild_struct(q, value, type));
        } else if (type->id == TARN_ARRAY) {
            TRY(rebuild_entries(q, value, "transform", 0, type->fields[0].type));
        } else {
            TRY(rebuild_entries(q, value, "transform_keys", 0, type->fields[0].type));
            TRY(rebuild_entries(q, value, "transform_values", 1, type->fields[1].type));
        }
    }
    return tarn_cast(q, value, type, TARN_CAST_STORE);
}

tarn_status tarn_assign(tarn_query *q, tarn_expr **value, const tarn_type *type, bool by_name,
                        const char *column) {
    TRY_IN(by_name ? assign_by_name(q, value, type) : tarn_cast(q, value, type, TARN_CAST_STORE), q->err,
           "the column `%s`", column);
    return TARN_OK;
}

tarn_status tarn_check_lossless(tarn_query *q, tarn_expr *value, const tarn_type *type, const char *message,
                                tarn_row_checks *checks) {
    tarn_expr *back = value;
    TRY(tarn_cast(q, &back, type, TARN_CAST_TRY));
    TRY(tarn_cast(q, &back, value->type, TARN_CAST_TRY));
    PUSH(*checks, &q->arena, q->err,
         (tarn_row_check){tarn_expr_same(q, value, back), "CAST_LOSES_PRECISION", message});
    return TARN_OK;
}
