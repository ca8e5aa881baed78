#include "functions/scalar/collection.h"

#include "core/hash.h"

tarn_status tarn_entry_set_open(tarn_call *c, const tarn_vector *entries, tarn_entry_set *set) {
    *set = (tarn_entry_set){.entries = entries};
    NEW_RAW(set->hashes, entries->entries, c->arena, c->err);
    if (entries->entries) tarn_hash_vector(entries, entries->entries, false, set->hashes);
    return TARN_OK;
}

tarn_status tarn_entry_set_clear(tarn_call *c, tarn_entry_set *set, size_t most_entries) {
    size_t count = tarn_next_power_of_two(2 * most_entries + 1);
    TRY(tarn_buffer_reserve(&c->text, count * sizeof *set->slots, c->err));
    set->slots = memset(c->text.data, 0xff, count * sizeof *set->slots);
    set->mask = count - 1;
    return TARN_OK;
}

uint32_t *tarn_entry_set_slot(const tarn_entry_set *set, uint32_t entry) {
    for (size_t at = set->hashes[entry] >> 32;; at++) {
        uint32_t *slot = &set->slots[at & set->mask];
        if (*slot == TARN_PICK_NULL || (set->hashes[*slot] == set->hashes[entry] &&
                                        tarn_vector_compare(set->entries, *slot, set->entries, entry) == 0))
            return slot;
    }
}

uint32_t tarn_find_element(const tarn_call *c, size_t row) {
    const tarn_vector *elements = c->args[0].children;
    tarn_range range = tarn_arg_range(c, 0, row);
    bool is_text = tarn_type_storage(elements->type) == TARN_VIEWS;
    for (uint32_t i = range.offset; i < range.offset + range.length; i++) {
        if (tarn_vector_is_null(elements, i)) continue;
        if (is_text ? tarn_string_equal((const tarn_string *)elements->data + i,
                                        TARN_ARG(tarn_string, c, 1) + row)
                    : tarn_vector_compare(elements, i, &c->args[1], row) == 0)
            return i;
    }
    return TARN_PICK_NULL;
}

tarn_status tarn_check_map_keys(tarn_call *c, const tarn_vector *maps) {
    tarn_elements entries;
    tarn_entry_set seen;
    TRY(tarn_elements_of(c, maps, c->rows, &entries));
    const tarn_vector *keys = entries.children;
    TRY(tarn_entry_set_open(c, keys, &seen));
    for (uint32_t i = 0; i < entries.count; i++) {
        tarn_range range = entries.ranges[entries.rows[i]];
        if (i == range.offset) TRY(tarn_entry_set_clear(c, &seen, range.length));
        if (tarn_vector_is_null(keys, i))
            return tarn_fail(c->err, TARN_INVALID, "NULL_MAP_KEY", "a map's key cannot be NULL");
        if (!tarn_entry_set_add(&seen, i))
            return tarn_fail(c->err, TARN_INVALID, "DUPLICATED_MAP_KEY", "the map has the key %s twice",
                             tarn_label_value(c, keys, i).text);
    }
    return TARN_OK;
}

tarn_status tarn_choose_map(tarn_query *q, tarn_expr *call, const tarn_type *key, const tarn_type *value) {
    if (tarn_type_contains(key, TARN_MAP))
        return tarn_query_fail(q, call->position, "DATATYPE_MISMATCH.INVALID_MAP_KEY_TYPE",
                               "a map's key cannot be %s", tarn_type_name(key).text);
    const tarn_type *type;
    TRY_ALLOC(type = tarn_type_map(&q->arena, key, value), q->err);
    tarn_call_choose(q, call, 0, type);
    return TARN_OK;
}

tarn_status tarn_choose_array(tarn_query *q, tarn_expr *call, const tarn_type *element) {
    const tarn_type *type;
    TRY_ALLOC(type = tarn_type_array(&q->arena, element), q->err);
    tarn_call_choose(q, call, 0, type);
    return TARN_OK;
}

tarn_status tarn_unify_with_elements(tarn_query *q, tarn_expr *call, size_t index) {
    const tarn_type *collection = call->args[0]->type, *element = collection->fields[0].type;
    const tarn_type *value = call->args[index]->type, *common;
    TRY(tarn_common_type(q, element, value, &common));
    if (!common || tarn_type_contains(common, TARN_MAP))
        return tarn_query_fail(q, call->position,
                               collection->id == TARN_MAP ? "DATATYPE_MISMATCH.MAP_FUNCTION_DIFF_TYPES"
                                                          : "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES",
                               "`%s` cannot look for %s in %s", call->call.function->name,
                               tarn_type_name(value).text, tarn_type_name(collection).text);
    TRY_ALLOC(collection = collection->id == TARN_MAP
                               ? tarn_type_map(&q->arena, common, collection->fields[1].type)
                               : tarn_type_array(&q->arena, common),
              q->err);
    TRY(tarn_cast(q, &call->args[0], collection, tarn_default_cast_mode(q)));
    return tarn_cast(q, &call->args[index], common, tarn_default_cast_mode(q));
}

tarn_status tarn_unify_collections(tarn_query *q, tarn_expr *call, const char *kind, const tarn_type **out) {
    for (size_t i = 0; i < call->arg_count; i++) TRY(tarn_arg_expect(q, call, i, kind));
    return tarn_args_unify(q, call, 0, 1, out);
}

tarn_status tarn_pick_each_row(tarn_call *c, tarn_row_function function) {
    TRY(tarn_each_row(c, function));
    return tarn_return_picked(c, c->args[0].children);
}

tarn_status tarn_collect_arguments(tarn_call *c) {
    const tarn_type *type = c->result->type;
    size_t length = c->arg_count / type->field_count;
    tarn_vector *parts, sources[2];
    NEW_RAW(parts, length, c->arena, c->err);
    for (uint32_t child = 0; child < type->field_count; child++) {
        for (size_t i = 0; i < length; i++) parts[i] = c->args[i * type->field_count + child];
        TRY(tarn_concatenate(c, type->fields[child].type, parts, length, &sources[child]));
    }
    size_t rows = c->rows;
    TRY(tarn_buffer_reserve(&c->elements, rows * length * sizeof(uint32_t), c->err));
    c->elements.size = rows * length * sizeof(uint32_t);
    uint32_t *picks = (uint32_t *)c->elements.data;
    for (size_t row = 0; row < rows; row++) {
        TARN_RESULT(tarn_range, c)[row] = (tarn_range){(uint32_t)(row * length), (uint32_t)length};
        for (size_t i = 0; i < length; i++) *picks++ = (uint32_t)(i * rows + row);
    }
    return tarn_return_picked(c, sources);
}

tarn_status tarn_join_collections(tarn_call *c) {
    tarn_vector all;
    TRY(tarn_concatenate(c, c->result->type, c->args, c->arg_count, &all));
    for (size_t row = 0; row < c->rows; row++)
        for (size_t i = 0; i < c->arg_count && !tarn_result_is_null(c, row); i++)
            TRY(tarn_pick_range(c, row, ((const tarn_range *)all.data)[i * c->rows + row]));
    return tarn_return_picked(c, all.children);
}
