/* Structs, and reaching into structs, arrays and maps. */
#include <strings.h>

#include "functions/scalar/collection.h"

const char *tarn_own_name(const tarn_expr *expr) {
    if (expr->kind == TARN_EXPR_FIELD) return expr->args[0]->type->fields[expr->field].name;
    return expr->kind == TARN_EXPR_COLUMN ? expr->column.name : NULL;
}

static tarn_status named_struct(tarn_call *c) {
    for (size_t i = 0; i < c->arg_count / 2; i++) c->result->children[i] = c->args[2 * i + 1];
    return TARN_OK;
}

static tarn_status fold_name(tarn_query *q, tarn_expr *call, size_t index, const char **out) {
    tarn_value name;
    TRY(tarn_arg_fold(q, call, index, "string", &name));
    if (name.is_null)
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.UNEXPECTED_NULL",
                               "a field's name cannot be NULL");
    TRY_ALLOC(*out = tarn_arena_text(&q->arena, tarn_string_data(&name.text), name.text.length), q->err);
    return TARN_OK;
}

static tarn_status resolve_named_struct(tarn_query *q, tarn_expr **call) {
    if ((*call)->arg_count % 2) return tarn_call_wrong_count(q, *call);
    size_t count = (*call)->arg_count / 2;
    tarn_field *fields;
    const tarn_type *type;
    NEW(fields, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) {
        if ((*call)->args[2 * i]->type->id != TARN_STRING)
            return tarn_arg_mismatch(q, *call, 2 * i, "a field's name");
        TRY(fold_name(q, *call, 2 * i, &fields[i].name));
        fields[i].type = (*call)->args[2 * i + 1]->type;
    }
    TRY_ALLOC(type = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count), q->err);
    tarn_call_choose(q, *call, 0, type);
    return TARN_OK;
}

static tarn_status resolve_struct(tarn_query *q, tarn_expr **call) {
    tarn_expr **args;
    NEW(args, 2 * (*call)->arg_count, &q->arena, q->err);
    for (size_t i = 0; i < (*call)->arg_count; i++) {
        const char *name = tarn_own_name(args[2 * i + 1] = (*call)->args[i]);
        if (!name) TRY_ALLOC(name = tarn_arena_printf(&q->arena, "col%zu", i + 1), q->err);
        args[2 * i] = tarn_expr_string(q, name, strlen(name));
    }
    return tarn_call_rewrite(q, call, "named_struct", args, 2 * (*call)->arg_count);
}

static tarn_status find_field(tarn_query *q, tarn_expr *call, const tarn_type *type, uint32_t *out) {
    const char *name;
    TRY(fold_name(q, call, 1, &name));
    tarn_suggestions suggestions = {.wanted = name};
    size_t matches = 0;
    for (uint32_t i = 0; i < type->field_count; i++)
        if (strcasecmp(type->fields[i].name, name) == 0) *out = i, matches++;
    if (matches == 1) return TARN_OK;
    if (matches)
        return tarn_query_fail(q, call->position, "AMBIGUOUS_REFERENCE_TO_FIELDS",
                               "%s has %zu fields named `%s`", tarn_type_name(type).text, matches, name);
    for (uint32_t i = 0; i < type->field_count; i++)
        tarn_suggestions_offer(&suggestions, type->fields[i].name);
    tarn_error_set(q->err, "FIELD_NOT_FOUND", "%s has no field `%s`", tarn_type_name(type).text, name);
    tarn_suggestions_append(&suggestions, q->err);
    return TARN_INVALID;
}

enum { FROM_ZERO, FROM_ONE };

static tarn_status element_for(tarn_call *c, size_t row, uint32_t *pick) {
    tarn_range range = tarn_arg_range(c, 0, row);
    int64_t index = (int64_t)tarn_integer_at(&c->args[1], row), place = index;
    if (c->option == FROM_ONE && !index)
        return tarn_fail(c->err, TARN_INVALID, "INVALID_INDEX_OF_ZERO",
                         "positions are counted from 1, or from -1 at the end");
    if (c->option == FROM_ONE) place += index > 0 ? -1 : (int64_t)range.length;
    if (place >= 0 && place < range.length)
        *pick = range.offset + (uint32_t)place;
    else if (!c->lenient)
        return tarn_fail(c->err, TARN_INVALID,
                         c->option == FROM_ONE ? "INVALID_ARRAY_INDEX_IN_ELEMENT_AT" : "INVALID_ARRAY_INDEX",
                         "the index %" PRId64 " is outside an array of %u elements; %s gives NULL instead",
                         index, range.length, c->option == FROM_ONE ? "try_element_at" : "get");
    return TARN_OK;
}

static tarn_status look_up(tarn_call *c) {
    bool is_map = c->args[0].type->id == TARN_MAP;
    uint32_t *picks;
    NEW_RAW(picks, c->rows, c->arena, c->err);
    for (size_t row = 0; row < c->rows; row++) {
        picks[row] = TARN_PICK_NULL;
        if (tarn_result_is_null(c, row)) continue;
        if (is_map)
            picks[row] = tarn_find_element(c, row);
        else
            TRY(element_for(c, row, &picks[row]));
    }
    return tarn_gather_or_null(c, &c->args[0].children[is_map], picks, c->rows, c->result);
}

/* The option is the field. */
static tarn_status field_of_each(tarn_call *c) {
    c->result->data = c->args[0].data;
    c->result->children = &c->args[0].children->children[c->option];
    return TARN_OK;
}

static tarn_status resolve_field_of_each(tarn_query *q, tarn_expr **call) {
    const tarn_type *element = tarn_element_type((*call)->args[0]);
    uint32_t field = 0;
    TRY(find_field(q, *call, element, &field));
    TRY(tarn_choose_array(q, *call, element->fields[field].type));
    tarn_call_set_option(*call, field);
    return TARN_OK;
}

static const tarn_function fields_of_array =
    TARN_RESOLVED(".", 2, 2, TARN_PURE, resolve_field_of_each, NULL, NULL, {.kernels = {field_of_each}});

static tarn_status resolve_look_up(tarn_query *q, tarn_expr **call) {
    const tarn_type *type = (*call)->args[0]->type;
    if (type->id == TARN_MAP) {
        TRY(tarn_unify_with_elements(q, *call, 1));
    } else {
        TRY(tarn_arg_expect(q, *call, 0, "array"));
        TRY(tarn_arg_expect(q, *call, 1, "integral"));
    }
    type = (*call)->args[0]->type;
    tarn_call_choose(q, *call, 0, type->fields[type->id == TARN_MAP].type);
    return TARN_OK;
}

static tarn_status resolve_extraction(tarn_query *q, tarn_expr **call) {
    tarn_expr *base = (*call)->args[0];
    bool by_name = (*call)->args[1]->type->id == TARN_STRING;
    if (base->type->id == TARN_STRUCT && by_name) {
        uint32_t field = 0;
        TRY(find_field(q, *call, base->type, &field));
        TRY_ALLOC(*call = tarn_expr_field(q, base, field), q->err);
        return TARN_OK;
    }
    if (base->type->id == TARN_ARRAY && by_name && tarn_element_type(base)->id == TARN_STRUCT)
        return tarn_call_replace(q, call, &fields_of_array, (*call)->args, 2);
    if (base->type->id == TARN_ARRAY && by_name) return tarn_arg_mismatch(q, *call, 1, "an integer");
    if (base->type->id == TARN_ARRAY || base->type->id == TARN_MAP) return resolve_look_up(q, call);
    if (base->type->id == TARN_STRUCT)
        return tarn_query_fail(q, (*call)->position, "INVALID_EXTRACT_FIELD_TYPE",
                               "a struct's field is chosen by its name");
    return tarn_query_fail(q, (*call)->position, "INVALID_EXTRACT_BASE_FIELD_TYPE",
                           "%s has no fields or elements", tarn_type_name(base->type).text);
}

static tarn_status resolve_dot(tarn_query *q, tarn_expr **call) {
    return tarn_call_rewrite(q, call, "[]", (*call)->args, 2);
}

#define LOOK_UP(name, flags, resolve, base, policy, usage, summary) \
    TARN_RESOLVED(name, 2, 2, flags, resolve, usage, summary, \
                  {.kernels = {look_up}, .option = base, .errors = policy})

const tarn_function tarn_access_functions[] = {
    TARN_RESOLVED("named_struct", 0, TARN_ANY_COUNT, TARN_FUNCTION_INFALLIBLE, resolve_named_struct,
                  "named_struct(name, value, ...)", "A struct of the named values.",
                  {.kernels = {named_struct}}),
    TARN_REWRITTEN("struct", 0, TARN_ANY_COUNT, resolve_struct, "struct(value [AS name], ...)",
                   "A struct of the values."),
    TARN_REWRITTEN(".", 2, 2, resolve_dot, "x.name",
                   "A struct's field, that field of each struct in an array, or a map's value."),
    LOOK_UP("[]", TARN_STRICT, resolve_extraction, FROM_ZERO, TARN_ERRORS_FAIL_IF_ANSI, "x[index]",
            "An array's element, from 0, a map's value or a struct's field."),
    LOOK_UP("get", TARN_PURE, resolve_look_up, FROM_ZERO, TARN_ERRORS_GIVE_NULL, "get(array, index)",
            "An element, from 0, or NULL if there is none."),
    LOOK_UP("element_at", TARN_STRICT, resolve_look_up, FROM_ONE, TARN_ERRORS_FAIL_IF_ANSI,
            "element_at(array, position) or element_at(map, key)",
            "An element, from 1 or from the end; or a key's value."),
    LOOK_UP("try_element_at", TARN_STRICT, resolve_look_up, FROM_ONE, TARN_ERRORS_GIVE_NULL,
            "try_element_at(array, position)", "`element_at`, or NULL if there is no such element."),
    {0},
};
