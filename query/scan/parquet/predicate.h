/* Turns a scan's conditions into a predicate for pruning. What it cannot express, it lets through. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const tarn_plan *scan;
    const int32_t
        *columns; /* for each of the scan's reads, the predicate's column; -1 if it may not be tested */
    /* If set, the columns are its fields, and so structs have all their fields, even those that reads
     * omit. */
    const tarn_type *schema;
    tarn_arena *arena;
    tarn_error *err;
} tarn_predicate_target;

/* `*out` is NULL if nothing can be ruled out. It borrows from the conditions. */
MUST_USE tarn_status tarn_predicate_of_conditions(const tarn_predicate_target *target,
                                                  const tarn_expr_list *conditions,
                                                  const tarn_predicate **out);

/* The opposite: a predicate that each row matches for which a condition is false or null. */
MUST_USE tarn_status tarn_predicate_of_failures(const tarn_predicate_target *target,
                                                const tarn_expr_list *conditions, const tarn_predicate **out);

/* Narrows `*predicate`, which may be NULL, by the scan's runtime filters as they are now. */
MUST_USE tarn_status tarn_predicate_add_runtime_filters(const tarn_predicate_target *target,
                                                        const tarn_predicate **predicate);
