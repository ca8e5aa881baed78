#include "exec/aggregate/sorted_maps.h"

#include "exec/sort/order.h"

static bool holds_map(const tarn_type *type) {
    for (size_t f = 0; f < type->field_count; f++)
        if (holds_map(type->fields[f].type)) return true;
    return type->id == TARN_MAP;
}

/* In a copy, the ranges lie one after another. */
static tarn_status sort_copy(const tarn_env *env, tarn_vector *v, tarn_arena *arena, tarn_error *err) {
    for (size_t f = 0; f < v->type->field_count; f++) TRY(sort_copy(env, &v->children[f], arena, err));
    size_t count = v->type->id == TARN_MAP ? v->children->entries : 0;
    if (!count) return TARN_OK;
    uint32_t *owners, *order;
    NEW_RAW(owners, count, arena, err);
    NEW_RAW(order, count, arena, err);
    const tarn_range *ranges = v->data;
    for (uint32_t row = 0; row < v->entries; row++)
        for (uint32_t e = 0; e < ranges[row].length; e++) owners[ranges[row].offset + e] = row;
    tarn_vector columns[] = {{tarn_type_of(TARN_INT), TARN_FLAT, (uint32_t)count, owners}, v->children[0]};
    tarn_sort_column keys[] = {{0}, {1}};
    TRY(tarn_order_rows(env, &(tarn_batch){count, COUNT_OF(columns), columns},
                        (tarn_ordering){keys, COUNT_OF(keys)}, order, err));
    for (size_t f = 0; f < v->type->field_count; f++)
        TRY(tarn_vector_gather(arena, &v->children[f], order, count, &v->children[f], err));
    return TARN_OK;
}

tarn_status tarn_sort_maps(const tarn_env *env, tarn_vector *v, size_t rows, tarn_arena *arena,
                           tarn_error *err) {
    if (!holds_map(v->type)) return TARN_OK;
    TRY(tarn_vector_copy(arena, v, rows, v, err));
    return sort_copy(env, v, arena, err);
}
