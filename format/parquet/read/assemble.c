#include "parquet/read/assemble.h"

typedef struct {
    const uint8_t *definitions, *repetitions; /* the second is NULL outside lists */
    size_t count;
} levels;

static levels levels_of(const tarn_leaf_reader *leaf) {
    return (levels){leaf->definition_levels.data,
                    leaf->stored->max_repetition ? leaf->repetition_levels.data : NULL,
                    leaf->definition_levels.size};
}

static bool starts_entry(const tarn_projected_node *node, const levels *shape, size_t i) {
    return (!shape->repetitions || shape->repetitions[i] <= node->stored->repetition) &&
           shape->definitions[i] >= node->slot_definition;
}

static bool find_nulls(const tarn_projected_node *node, const levels *shape, tarn_vector *out) {
    size_t made = 0;
    uint8_t any = 0;
    for (size_t i = 0; i < shape->count; i++) {
        if (!starts_entry(node, shape, i)) continue;
        if (made == out->entries) return false;
        any |= out->nulls[made++] = shape->definitions[i] < node->stored->definition;
    }
    if (!any) out->nulls = NULL;
    return made == out->entries;
}

static bool find_ranges(const tarn_projected_node *node, const levels *shape, tarn_vector *out,
                        size_t *elements) {
    tarn_range *ranges = out->data;
    size_t made = 0;
    uint32_t total = 0;
    for (size_t i = 0; i < shape->count; i++) {
        if (starts_entry(node, shape, i)) {
            if (made == out->entries) return false;
            ranges[made++] = (tarn_range){total, 0};
        }
        if (shape->repetitions[i] > node->stored->repetition + 1 ||
            shape->definitions[i] <= node->stored->definition)
            continue;
        if (!made) return false;
        ranges[made - 1].length++;
        total++;
    }
    *elements = total;
    return made == out->entries;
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
    levels shape = levels_of(first);
    size_t child_entries = entries;
    *out = (tarn_vector){.type = node->type, .entries = (uint32_t)entries};
    if (node->stored->definition > node->slot_definition) {
        NEW_RAW(out->nulls, entries, arena, err);
        if (!find_nulls(node, &shape, out)) return fail_mismatch(first, err);
    }
    if (node->type->id != TARN_STRUCT) {
        TRY_ALLOC(out->data = tarn_arena_raw(arena, entries, sizeof(tarn_range)), err);
        if (!find_ranges(node, &shape, out, &child_entries)) return fail_mismatch(first, err);
    }
    NEW(out->children, node->type->field_count, arena, err);
    for (size_t i = 0; i < node->type->field_count; i++)
        TRY(tarn_assemble(&node->children[i], leaves, child_entries, arena, &out->children[i], err));
    return TARN_OK;
}
