/* What the functions of arrays and maps share. */
#pragma once

#include "functions/nested.h"
#include "functions/scalar/tables.h"

/* Finds equal entries of one vector, among those of one row at a time. Null equals null. */
typedef struct {
    const tarn_vector *entries;
    uint64_t *hashes;
    uint32_t *slots; /* in `c->text` */
    size_t mask;
} tarn_entry_set;

MUST_USE tarn_status tarn_entry_set_open(tarn_call *c, const tarn_vector *entries, tarn_entry_set *set);
MUST_USE tarn_status tarn_entry_set_clear(tarn_call *c, tarn_entry_set *set, size_t most_entries);

/* The slot of the member that equals `entry`; or an empty one, TARN_PICK_NULL, to put it in. */
uint32_t *tarn_entry_set_slot(const tarn_entry_set *set, uint32_t entry);

/* Adds `entry` unless an equal one is there, and returns whether it did. */
static inline bool tarn_entry_set_add(const tarn_entry_set *set, uint32_t entry) {
    uint32_t *slot = tarn_entry_set_slot(set, entry);
    if (*slot != TARN_PICK_NULL) return false;
    *slot = entry;
    return true;
}

/* The first element or key of argument 0 that equals argument 1; TARN_PICK_NULL if none does. */
uint32_t tarn_find_element(const tarn_call *c, size_t row);

/* Fails if any of the maps has a null key or one key twice. */
MUST_USE tarn_status tarn_check_map_keys(tarn_call *c, const tarn_vector *maps);

/* Gives the call a type of maps, if the key's type is fit for that. */
MUST_USE tarn_status tarn_choose_map(tarn_query *q, tarn_expr *call, const tarn_type *key,
                                     const tarn_type *value);
MUST_USE tarn_status tarn_choose_array(tarn_query *q, tarn_expr *call, const tarn_type *element);

/* Casts the elements or keys of argument 0, and the value that is argument `index`, to their common type. */
MUST_USE tarn_status tarn_unify_with_elements(tarn_query *q, tarn_expr *call, size_t index);

/* Makes all arguments collections of one `kind`, "array" or "map", and of one type. */
MUST_USE tarn_status tarn_unify_collections(tarn_query *q, tarn_expr *call, const char *kind,
                                            const tarn_type **out);

/* For a kernel whose result holds entries of argument 0: runs `function`, which picks them, on each row. */
MUST_USE tarn_status tarn_pick_each_row(tarn_call *c, tarn_row_function function);

/* The kernel of array(a, b, ...) and of map(key, value, ...). */
MUST_USE tarn_status tarn_collect_arguments(tarn_call *c);

/* The kernel that joins arrays, or maps, of one type. */
MUST_USE tarn_status tarn_join_collections(tarn_call *c);

/* Lines up the elements of the first `count` arguments, padding the shorter arrays with nulls. Sets the
 * result's ranges, the row of each of the `total` positions, and a vector in `out` for each argument. */
MUST_USE tarn_status tarn_zip_arguments(tarn_call *c, size_t count, uint32_t **rows, size_t *total,
                                        tarn_vector *out);

/* tarn_resolve_overloads, for a first argument whose elements must have an order. */
MUST_USE tarn_status tarn_resolve_orderable_array(tarn_query *q, tarn_expr **call);

/* The name of a column or field; NULL for any other expression. */
const char *tarn_own_name(const tarn_expr *expr);

/* array_sort without a comparator. */
extern const tarn_function tarn_sort_nulls_last;

/* The kernels of the functions that take a lambda. For `transform` the option is the child that it replaces,
 * and for `quantify` the answer that one element is enough for. */
tarn_status tarn_transform_elements(tarn_call *c), tarn_filter_elements(tarn_call *c),
    tarn_quantify_elements(tarn_call *c), tarn_fold_elements(tarn_call *c), tarn_zip_elements(tarn_call *c),
    tarn_zip_entries(tarn_call *c), tarn_sort_elements(tarn_call *c);
