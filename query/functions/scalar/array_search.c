/* Looking into arrays, and treating them as sets. */
#include "functions/scalar/collection.h"

static bool holds_null(const tarn_vector *elements, tarn_range range) {
    return elements->nulls && memchr(elements->nulls + range.offset, 1, range.length);
}

/* Without ANSI, the size of NULL is -1. */
static tarn_status size(tarn_call *c, size_t row) {
    if (!tarn_arg_is_null(c, 0, row))
        return tarn_return(int32_t, c, row, (int32_t)tarn_arg_range(c, 0, row).length);
    return c->query->settings->ansi ? tarn_return_null(c, row) : tarn_return(int32_t, c, row, -1);
}

static tarn_status array_contains(tarn_call *c, size_t row) {
    bool found = tarn_find_element(c, row) != TARN_PICK_NULL;
    if (!found && holds_null(c->args[0].children, tarn_arg_range(c, 0, row))) return tarn_return_null(c, row);
    return tarn_return(uint8_t, c, row, found);
}

static tarn_status array_position(tarn_call *c, size_t row) {
    uint32_t found = tarn_find_element(c, row);
    return tarn_return(int64_t, c, row,
                       found == TARN_PICK_NULL ? 0 : found - tarn_arg_range(c, 0, row).offset + 1);
}

static tarn_status remove_row(tarn_call *c, size_t row) {
    tarn_range range = tarn_arg_range(c, 0, row);
    for (uint32_t i = range.offset; i < range.offset + range.length; i++)
        if (tarn_vector_compare(c->args[0].children, i, &c->args[1], row) != 0) TRY(tarn_pick(c, row, i));
    return TARN_OK;
}

static tarn_status array_remove(tarn_call *c) {
    return tarn_pick_each_row(c, remove_row);
}

static tarn_status resolve_search(tarn_query *q, tarn_expr **call) {
    const tarn_overload *overload = (*call)->call.function->implementation;
    TRY(tarn_arg_expect(q, *call, 0, overload->parameters[0] == 'm' ? "map" : "array"));
    TRY(tarn_unify_with_elements(q, *call, 1));
    return tarn_resolve_overloads(q, call);
}

/* The option is the sign of the order that wins. */
static tarn_status extreme(tarn_call *c) {
    const tarn_vector *elements = c->args[0].children;
    uint32_t *picks;
    NEW_RAW(picks, c->rows, c->arena, c->err);
    for (size_t row = 0; row < c->rows; row++) {
        tarn_range range = tarn_arg_range(c, 0, row);
        uint32_t best = TARN_PICK_NULL;
        for (uint32_t i = range.offset; i < range.offset + range.length && !tarn_result_is_null(c, row); i++)
            if (!tarn_vector_is_null(elements, i) &&
                (best == TARN_PICK_NULL || tarn_vector_compare(elements, i, elements, best) * c->option > 0))
                best = i;
        picks[row] = best;
    }
    return tarn_gather_or_null(c, elements, picks, c->rows, c->result);
}

static tarn_status resolve_extreme(tarn_query *q, tarn_expr **call) {
    TRY(tarn_resolve_orderable_array(q, call));
    (*call)->type = tarn_element_type((*call)->args[0]);
    return TARN_OK;
}

typedef enum { UNION, INTERSECT, EXCEPT, OVERLAP } set_operation;

static tarn_status overlap_row(tarn_call *c, size_t row, const tarn_entry_set *set, tarn_range a,
                               tarn_range b) {
    for (uint32_t i = a.offset; i < a.offset + a.length; i++)
        if (!tarn_vector_is_null(set->entries, i) && *tarn_entry_set_slot(set, i) != TARN_PICK_NULL)
            return tarn_return(uint8_t, c, row, true);
    if (a.length && b.length && (holds_null(set->entries, a) || holds_null(set->entries, b)))
        return tarn_return_null(c, row);
    return tarn_return(uint8_t, c, row, false);
}

/* Every element of `b` is a later entry than every element of `a`. */
static tarn_status set_row(tarn_call *c, size_t row, tarn_entry_set *set, tarn_range a, tarn_range b) {
    TRY(tarn_entry_set_clear(c, set, (size_t)a.length + b.length));
    for (uint32_t i = 0; i < b.length && c->option != UNION; i++) tarn_entry_set_add(set, b.offset + i);
    if (c->option == OVERLAP) return overlap_row(c, row, set, a, b);
    for (uint32_t i = a.offset; i < a.offset + a.length; i++) {
        uint32_t *slot = tarn_entry_set_slot(set, i);
        if (c->option == INTERSECT ? *slot == TARN_PICK_NULL || *slot < b.offset : *slot != TARN_PICK_NULL)
            continue;
        *slot = i;
        TRY(tarn_pick(c, row, i));
    }
    for (uint32_t i = 0; i < b.length && c->option == UNION; i++)
        if (tarn_entry_set_add(set, b.offset + i)) TRY(tarn_pick(c, row, b.offset + i));
    return TARN_OK;
}

static tarn_status as_sets(tarn_call *c) {
    tarn_vector all;
    tarn_entry_set set;
    TRY(tarn_concatenate(c, c->args[0].type, c->args, c->arg_count, &all));
    TRY(tarn_entry_set_open(c, all.children, &set));
    const tarn_range *ranges = all.data;
    for (size_t row = 0; row < c->rows; row++)
        if (!tarn_result_is_null(c, row))
            TRY(set_row(c, row, &set, ranges[row],
                        c->arg_count > 1 ? ranges[c->rows + row] : (tarn_range){0}));
    return c->option == OVERLAP ? TARN_OK : tarn_return_picked(c, all.children);
}

static tarn_status resolve_sets(tarn_query *q, tarn_expr **call) {
    const tarn_type *type;
    TRY(tarn_unify_collections(q, *call, "array", &type));
    return tarn_resolve_orderable_array(q, call);
}

#define SEARCH(name, usage, summary, ...) \
    TARN_RESOLVED(name, 2, 2, TARN_PURE, resolve_search, usage, summary, {__VA_ARGS__})
#define SETS(name, count, operation, result, usage, summary) \
    TARN_RESOLVED(name, count, count, TARN_PURE, resolve_sets, name usage, summary, \
                  {"array...", result, .kernels = {as_sets}, .option = operation})

const tarn_function tarn_array_search_functions[] = {
    TARN_FUNCTION("size", TARN_FUNCTION_INFALLIBLE, "size(array or map)",
                  "The number of elements or entries.", {"array", "int", size}, {"map", "int", size}),
    TARN_ALIAS("cardinality", "size"),
    TARN_FUNCTION("array_size", TARN_PURE, "array_size(array)", "The number of elements.",
                  {"array", "int", size}),
    SEARCH("array_contains", "array_contains(array, value)", "Whether an element equals the value.",
           "array, any", "boolean", array_contains),
    SEARCH("map_contains_key", "map_contains_key(map, key)", "Whether the map has the key.", "map, any",
           "boolean", array_contains),
    SEARCH("array_position", "array_position(array, value)",
           "The value's first position, from 1; 0 if it is absent.", "array, any", "bigint", array_position),
    SEARCH("array_remove", "array_remove(array, value)", "The elements that differ from the value.",
           "array, any", "$1", .kernels = {array_remove}),
    TARN_RESOLVED("array_min", 1, 1, TARN_PURE, resolve_extreme, "array_min(array)",
                  "The least element that is not NULL.", {"array", .kernels = {extreme}, .option = -1}),
    TARN_RESOLVED("array_max", 1, 1, TARN_PURE, resolve_extreme, "array_max(array)",
                  "The greatest element that is not NULL.", {"array", .kernels = {extreme}, .option = 1}),
    SETS("array_distinct", 1, UNION, "$1", "(array)", "The elements, each once."),
    SETS("array_union", 2, UNION, "$1", "(a, b)", "The elements of either, each once."),
    SETS("array_intersect", 2, INTERSECT, "$1", "(a, b)", "The elements of both, each once."),
    SETS("array_except", 2, EXCEPT, "$1", "(a, b)", "The elements of `a` that are not in `b`, each once."),
    SETS("arrays_overlap", 2, OVERLAP, "boolean", "(a, b)", "Whether they share an element."),
    {0},
};
