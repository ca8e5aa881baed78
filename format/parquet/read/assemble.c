#include "parquet/read/assemble.h"

/* Finds a nested value's entries in the levels of its first leaf; false unless there are `entries`. `nulls`
 * and `ranges`, which is NULL for a struct, have room for one more. */
static bool find_entries(const tarn_projected_node *node, const tarn_leaf_reader *leaf, size_t entries,
                         uint8_t *restrict nulls, tarn_range *restrict ranges) {
    const uint8_t *definitions = leaf->definition_levels.data;
    const uint8_t *repetitions = leaf->stored->max_repetition ? leaf->repetition_levels.data : NULL;
    const unsigned own_definition = node->stored->definition, own_repetition = node->stored->repetition,
                   slot = node->slot_definition;
    size_t made = 0;
    uint32_t elements = 0;
    for (size_t i = 0, count = leaf->definition_levels.size; i < count && made <= entries; i++) {
        unsigned definition = definitions[i], repetition = repetitions ? repetitions[i] : 0;
        nulls[made] = definition < own_definition;
        if (ranges) ranges[made].offset = elements;
        made += (repetition <= own_repetition) & (definition >= slot);
        elements += (repetition <= own_repetition + 1) & (definition > own_definition);
    }
    if (made != entries) return false;
    if (ranges) ranges[entries].offset = elements;
    for (size_t i = 0; ranges && i < entries; i++) ranges[i].length = ranges[i + 1].offset - ranges[i].offset;
    return true;
}

static tarn_status fail_mismatch(const tarn_leaf_reader *leaf, tarn_error *err) {
    return tarn_leaf_error_place(
        leaf, tarn_fail_corrupt(err, "the levels disagree with those of the neighbouring columns"), err);
}

tarn_status tarn_assemble(const tarn_projected_node *node, const tarn_leaf_reader *leaves, size_t entries,
                          tarn_arena *arena, tarn_vector *out, tarn_error *err) {
    if (!node->stored) {
        TRY(tarn_vector_null(arena, node->type, out, err));
        return tarn_vector_flatten(arena, out, entries, out, err);
    }
    const tarn_leaf_reader *first = &leaves[node->first_leaf];
    if (!tarn_type_is_nested(node->type)) {
        *out = first->vector;
        return out->entries == entries ? TARN_OK : fail_mismatch(first, err);
    }
    uint8_t *nulls;
    tarn_range *ranges = NULL;
    NEW_RAW(nulls, entries + 1, arena, err);
    if (node->type->id != TARN_STRUCT) NEW_RAW(ranges, entries + 1, arena, err);
    if (!find_entries(node, first, entries, nulls, ranges)) return fail_mismatch(first, err);
    *out = (tarn_vector){.type = node->type,
                         .entries = (uint32_t)entries,
                         .data = ranges,
                         .nulls = memchr(nulls, 1, entries) ? nulls : NULL};
    size_t child_entries = ranges ? ranges[entries].offset : entries;
    NEW(out->children, node->type->field_count, arena, err);
    for (size_t i = 0; i < node->type->field_count; i++)
        TRY(tarn_assemble(&node->children[i], leaves, child_entries, arena, &out->children[i], err));
    return TARN_OK;
}
