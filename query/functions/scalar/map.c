/* Functions that make maps and take them apart. */
#include "functions/scalar/collection.h"

static tarn_status map(tarn_call *c) {
    TRY(tarn_collect_arguments(c));
    return tarn_check_map_keys(c, c->result);
}

static tarn_status resolve_map(tarn_query *q, tarn_expr **call) {
    const tarn_type *key, *value;
    if ((*call)->arg_count % 2) return tarn_call_wrong_count(q, *call);
    TRY(tarn_args_unify(q, *call, 0, 2, &key));
    TRY(tarn_args_unify(q, *call, 1, 2, &value));
    return tarn_choose_map(q, *call, key, value);
}

static tarn_status check_same_length(tarn_call *c, size_t row) {
    uint32_t keys = tarn_arg_range(c, 0, row).length, values = tarn_arg_range(c, 1, row).length;
    if (keys == values) return TARN_OK;
    return tarn_row_error(c, row, "MAP_KEY_VALUE_DIFF_SIZES",
                          "a map needs as many keys as values, not %u and %u", keys, values);
}

static tarn_status map_from_arrays(tarn_call *c) {
    uint32_t *rows;
    size_t total;
    TRY(tarn_each_row(c, check_same_length));
    TRY(tarn_zip_arguments(c, 2, &rows, &total, c->result->children));
    return tarn_check_map_keys(c, c->result);
}

static tarn_status resolve_from_arrays(tarn_query *q, tarn_expr **call) {
    for (size_t i = 0; i < 2; i++) TRY(tarn_arg_expect(q, *call, i, "array"));
    return tarn_choose_map(q, *call, tarn_element_type((*call)->args[0]),
                           tarn_element_type((*call)->args[1]));
}

static tarn_status entries_row(tarn_call *c, size_t row) {
    const uint8_t *nulls = c->args[0].children->nulls;
    tarn_range range = tarn_arg_range(c, 0, row);
    return nulls && memchr(nulls + range.offset, 1, range.length) ? tarn_return_null(c, row)
                                                                  : tarn_return(tarn_range, c, row, range);
}

static tarn_status map_from_entries(tarn_call *c) {
    TRY(tarn_each_row(c, entries_row));
    c->result->children = c->args[0].children->children;
    return tarn_check_map_keys(c, c->result);
}

static tarn_status resolve_from_entries(tarn_query *q, tarn_expr **call) {
    const tarn_type *entry =
        (*call)->args[0]->type->id == TARN_ARRAY ? tarn_element_type((*call)->args[0]) : NULL;
    if (!entry || entry->id != TARN_STRUCT || entry->field_count != 2)
        return tarn_arg_mismatch(q, *call, 0, "an array of structs of two fields");
    return tarn_choose_map(q, *call, entry->fields[0].type, entry->fields[1].type);
}

static tarn_status map_concat(tarn_call *c) {
    TRY(tarn_join_collections(c));
    return tarn_check_map_keys(c, c->result);
}

static tarn_status resolve_concat(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    if (!(*call)->arg_count)
        return tarn_choose_map(q, *call, tarn_type_of(TARN_STRING), tarn_type_of(TARN_STRING));
    TRY(tarn_unify_collections(q, *call, "map", &type));
    tarn_call_choose(q, *call, 0, type);
    return TARN_OK;
}

enum { KEYS, VALUES, ENTRIES };

static tarn_status map_part(tarn_call *c) {
    tarn_vector *elements = c->result->children, *parts = c->args[0].children;
    c->result->data = c->args[0].data;
    if (c->option != ENTRIES) {
        *elements = parts[c->option];
    } else {
        elements->entries = MIN(parts[KEYS].entries, parts[VALUES].entries);
        elements->children = parts;
    }
    return TARN_OK;
}

static tarn_status resolve_part(tarn_query *q, tarn_expr **call) {
    int64_t part = ((const tarn_overload *)(*call)->call.function->implementation)->option;
    TRY(tarn_arg_expect(q, *call, 0, "map"));
    const tarn_field *parts = (*call)->args[0]->type->fields;
    if (part != ENTRIES) return tarn_choose_array(q, *call, parts[part].type);
    tarn_field fields[] = {{"key", parts[KEYS].type, .not_null = true}, {"value", parts[VALUES].type}};
    const tarn_type *entry;
    TRY_ALLOC(entry = tarn_type_nested(&q->arena, TARN_STRUCT, fields, COUNT_OF(fields)), q->err);
    return tarn_choose_array(q, *call, entry);
}

#define PART(name, part, summary) \
    TARN_RESOLVED(name, 1, 1, TARN_PURE, resolve_part, name "(map)", summary, \
                  {.kernels = {map_part}, .option = part})

const tarn_function tarn_map_functions[] = {
    TARN_RESOLVED("map", 0, TARN_ANY_COUNT, 0, resolve_map, "map(key, value, ...)", "A map of the pairs.",
                  {.kernels = {map}}),
    TARN_RESOLVED("map_from_arrays", 2, 2, TARN_STRICT, resolve_from_arrays, "map_from_arrays(keys, values)",
                  "A map from two arrays of one length.", {.kernels = {map_from_arrays}}),
    TARN_RESOLVED("map_from_entries", 1, 1, TARN_STRICT, resolve_from_entries, "map_from_entries(entries)",
                  "A map from an array of structs of a key and a value.", {.kernels = {map_from_entries}}),
    TARN_RESOLVED("map_concat", 0, TARN_ANY_COUNT, TARN_STRICT, resolve_concat, "map_concat(map, ...)",
                  "The entries of all the maps, which must not share a key.", {.kernels = {map_concat}}),
    PART("map_keys", KEYS, "An array of the keys."),
    PART("map_values", VALUES, "An array of the values."),
    PART("map_entries", ENTRIES, "An array of structs of `key` and `value`."),
    {0},
};
