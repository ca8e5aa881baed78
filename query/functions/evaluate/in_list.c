/* IN: a short list is compared item by item, and a long list of constants is hashed. */
#include "core/hash.h"
#include "functions/evaluate/node.h"
#include "functions/nested.h"

#define MAX_COMPARED_NUMBERS 8
#define MAX_COMPARED_TEXTS 2
#define MAX_MARKED_RANGE 16384

typedef struct {
    uint32_t hash, item; /* `item` counts from 1; 0 is an empty slot */
} in_slot;

struct tarn_in_set {
    bool is_hashed, has_null;
    tarn_vector items;
    in_slot *slots;
    size_t mask;
    /* For integers that lie close together: a mark for each from `lowest` on, and last one for all others. */
    uint8_t *marks;
    uint64_t lowest, mark_count;
};

static ALWAYS_INLINE bool same_item(const tarn_vector *a, size_t a_row, const tarn_vector *b, size_t b_row,
                                    tarn_storage storage) {
    switch (storage) {
    case TARN_I32: return ((const int32_t *)a->data)[a_row] == ((const int32_t *)b->data)[b_row];
    case TARN_I64: return ((const int64_t *)a->data)[a_row] == ((const int64_t *)b->data)[b_row];
    case TARN_VIEWS:
        return tarn_string_equal((const tarn_string *)a->data + a_row, (const tarn_string *)b->data + b_row);
    default: return tarn_vector_compare(a, a_row, b, b_row) == 0;
    }
}

/* The slot that holds the value, or the empty one where it belongs. */
static ALWAYS_INLINE in_slot *find_slot(const tarn_in_set *set, const tarn_vector *v, size_t row,
                                        uint64_t hash, tarn_storage storage) {
    for (size_t at = hash >> 32;; at++) {
        in_slot *slot = &set->slots[at & set->mask];
        if (!slot->item ||
            (slot->hash == (uint32_t)hash && same_item(&set->items, slot->item - 1, v, row, storage)))
            return slot;
    }
}

static tarn_status mark_items(tarn_program *p, tarn_in_set *set) {
    tarn_storage storage = tarn_type_storage(set->items.type);
    if ((storage != TARN_I32 && storage != TARN_I64) || set->has_null) return TARN_OK;
    tarn_i128 low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < set->items.entries; i++) {
        tarn_i128 item = tarn_integer_at(&set->items, i);
        low = MIN(low, item), high = MAX(high, item);
    }
    if (high - low >= MAX_MARKED_RANGE) return TARN_OK;
    set->lowest = (uint64_t)low;
    set->mark_count = (uint64_t)(high - low + 1);
    NEW(set->marks, set->mark_count + 1, &p->arena, p->err);
    for (size_t i = 0; i < set->items.entries; i++) set->marks[tarn_integer_at(&set->items, i) - low] = 1;
    return TARN_OK;
}

static void look_up_marks(tarn_in_set set, const tarn_vector *v, uint8_t *restrict found) {
    const void *values = v->data;
    bool is_int = tarn_type_storage(v->type) == TARN_I32;
    for (size_t row = 0, rows = v->entries; row < rows; row++) {
        uint64_t place =
            (uint64_t)(is_int ? ((const int32_t *)values)[row] : ((const int64_t *)values)[row]) - set.lowest;
        found[row] = set.marks[MIN(place, set.mark_count)];
    }
}

static tarn_status build_set(tarn_program *p, const tarn_node *node, tarn_in_set *set) {
    const tarn_type *type = node->args[0]->expr->type;
    size_t count = node->arg_count - 1;
    if (count <= (tarn_type_storage(type) < TARN_VIEWS ? MAX_COMPARED_NUMBERS : MAX_COMPARED_TEXTS))
        return TARN_OK;
    tarn_vector *parts;
    NEW_RAW(parts, count, &p->scratch, p->err);
    for (size_t i = 0; i < count; i++) {
        const tarn_expr *item = node->args[i + 1]->expr;
        if (item->kind != TARN_EXPR_CONSTANT) return TARN_OK;
        parts[i] = *item->constant;
        set->has_null |= tarn_expr_is_null_constant(item);
    }
    TRY(tarn_concatenate(&(tarn_call){.arena = &p->arena, .err = p->err}, type, parts, count, &set->items));

    uint64_t *hashes;
    NEW_RAW(hashes, count, &p->scratch, p->err);
    tarn_hash_vector(&set->items, count, false, hashes);
    /* Most rows miss. A sparse table lets them do so at the first slot. */
    set->mask = tarn_next_power_of_two(MAX(count * 4, MIN(count * 32, 2048))) - 1;
    NEW(set->slots, set->mask + 1, &p->arena, p->err);
    for (size_t i = 0; i < count; i++)
        if (!tarn_vector_is_null(&set->items, i))
            *find_slot(set, &set->items, i, hashes[i], tarn_type_storage(type)) =
                (in_slot){(uint32_t)hashes[i], (uint32_t)i + 1};
    set->is_hashed = true;
    return mark_items(p, set);
}

static tarn_status probe(tarn_program *p, const tarn_in_set *set, const tarn_vector *v, tarn_vector *out) {
    size_t rows = v->entries;
    uint8_t *found = out->data;
    if (set->marks) {
        look_up_marks(*set, v, found);
        return TARN_OK;
    }
    uint64_t *hashes;
    NEW_RAW(hashes, rows, &p->scratch, p->err);
    tarn_hash_vector(v, rows, false, hashes);
    tarn_storage storage = tarn_type_storage(v->type);
    for (size_t row = 0; row < rows; row++)
        found[row] = find_slot(set, v, row, hashes[row], storage)->item != 0;
    if (!set->has_null) return TARN_OK;
    NEW_RAW(out->nulls, rows, &p->scratch, p->err);
    memset(out->nulls, 1, rows);
    return TARN_OK;
}

/* Leaves `out->nulls` marking the rows that have a null item. */
static tarn_status compare_items(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                 const tarn_vector *v, tarn_vector *out) {
    size_t rows = frame->rows;
    uint8_t *found = memset(out->data, 0, rows), *equal;
    NEW_RAW(equal, rows, &p->scratch, p->err);
    for (size_t i = 1; i < node->arg_count; i++) {
        tarn_vector item;
        TRY(tarn_evaluate_flat(p, node->args[i], frame, &item));
        tarn_compare_rows(p->query->env.isa, TARN_EQ, v, &item, rows, equal);
        if (item.nulls)
            for (size_t row = 0; row < rows; row++) equal[row] &= !item.nulls[row];
        for (size_t row = 0; row < rows; row++) found[row] |= equal[row];
        TRY(tarn_either_null(&p->scratch, out->nulls, item.nulls, rows, &out->nulls, p->err));
    }
    return TARN_OK;
}

tarn_status tarn_evaluate_in(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    if (!node->set) {
        NEW(node->set, 1, &p->arena, p->err);
        TRY(build_set(p, node, node->set));
    }
    size_t rows = frame->rows;
    tarn_vector v;
    TRY(tarn_evaluate_flat(p, node->args[0], frame, &v));
    TRY(tarn_vector_alloc(&p->scratch, node->expr->type, rows, out, p->err));
    TRY(node->set->is_hashed ? probe(p, node->set, &v, out) : compare_items(p, node, frame, &v, out));

    uint8_t *unknown = NULL;
    if (out->nulls) {
        const uint8_t *found = out->data;
        NEW_RAW(unknown, rows, &p->scratch, p->err);
        for (size_t row = 0; row < rows; row++) unknown[row] = out->nulls[row] & !found[row];
    }
    return tarn_either_null(&p->scratch, unknown, v.nulls, rows, &out->nulls, p->err);
}
