/* Sets of column ids, and maps from them to expressions, in the query's arena. Zeroed is empty. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tarn_column_id id;
    void *value;
} tarn_column_slot;

typedef struct {
    tarn_column_slot *slots; /* `capacity` of them; an unused one has id 0 */
    size_t count, capacity;
} tarn_column_map;

typedef tarn_column_map tarn_column_set;

MUST_USE tarn_status tarn_column_map_put(tarn_query *q, tarn_column_map *map, tarn_column_id id, void *value);
void *tarn_column_map_get(const tarn_column_map *map, tarn_column_id id); /* NULL if absent */

bool tarn_column_set_has(const tarn_column_set *set, tarn_column_id id);
MUST_USE tarn_status tarn_column_set_add(tarn_query *q, tarn_column_set *set, tarn_column_id id);
MUST_USE tarn_status tarn_column_set_add_list(tarn_query *q, tarn_column_set *set,
                                              const tarn_column_list *columns);

/* Adds each column that `expr` reads, with a COLUMN expression as its value. Lambdas' parameters are not
 * read. */
MUST_USE tarn_status tarn_column_set_add_used(tarn_query *q, tarn_column_set *set, const tarn_expr *expr);

bool tarn_expr_reads_only(const tarn_expr *expr, const tarn_column_set *set);
bool tarn_expr_reads_any(const tarn_expr *expr, const tarn_column_set *set);
bool tarn_expr_reads_columns(const tarn_expr *expr);

/* Replaces each column that `map` has by its expression. */
MUST_USE tarn_status tarn_expr_substitute(tarn_query *q, tarn_expr **expr, const tarn_column_map *map);
