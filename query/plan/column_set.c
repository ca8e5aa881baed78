#include "plan/column_set.h"

#include "core/hash.h"

/* The parameters of the lambdas around an expression. */
typedef struct lambda_scope {
    const tarn_expr *lambda;
    const struct lambda_scope *outer;
} lambda_scope;

static tarn_column_slot *locate(const tarn_column_map *map, tarn_column_id id) {
    for (size_t i = tarn_hash_u64(id) >> 32;; i++) {
        tarn_column_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (slot->id == id || !slot->id) return slot;
    }
}

static bool reserve(tarn_arena *arena, tarn_column_map *map, size_t count) {
    if (count * 2 <= map->capacity) return true;
    tarn_column_map larger = {.count = map->count, .capacity = tarn_next_power_of_two(MAX(count * 2, 16))};
    if (!(larger.slots = tarn_arena_alloc(arena, larger.capacity, sizeof *larger.slots))) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].id) *locate(&larger, map->slots[i].id) = map->slots[i];
    *map = larger;
    return true;
}

tarn_status tarn_column_map_put(tarn_query *q, tarn_column_map *map, tarn_column_id id, void *value) {
    TRY_ALLOC(reserve(&q->arena, map, map->count + 1), q->err);
    tarn_column_slot *slot = locate(map, id);
    map->count += !slot->id;
    *slot = (tarn_column_slot){id, value};
    return TARN_OK;
}

void *tarn_column_map_get(const tarn_column_map *map, tarn_column_id id) {
    return map->count ? locate(map, id)->value : NULL;
}

bool tarn_column_set_has(const tarn_column_set *set, tarn_column_id id) {
    return set->count && locate(set, id)->id;
}

tarn_status tarn_column_set_add(tarn_query *q, tarn_column_set *set, tarn_column_id id) {
    return tarn_column_set_has(set, id) ? TARN_OK : tarn_column_map_put(q, set, id, NULL);
}

tarn_status tarn_column_set_add_list(tarn_query *q, tarn_column_set *set, const tarn_column_list *columns) {
    TRY_ALLOC(reserve(&q->arena, set, set->count + columns->count), q->err);
    for (size_t i = 0; i < columns->count; i++) TRY(tarn_column_set_add(q, set, columns->items[i].id));
    return TARN_OK;
}

int32_t *tarn_columns_places(tarn_arena *arena, const tarn_column_list *wanted,
                             const tarn_column_list *among) {
    int32_t *places = tarn_arena_raw(arena, wanted->count, sizeof *places);
    tarn_column_map map = {.count = among->count};
    if (!places || !reserve(arena, &map, among->count)) return NULL;
    for (size_t i = among->count; i-- > 0;)
        *locate(&map, among->items[i].id) = (tarn_column_slot){among->items[i].id, &among->items[i]};
    for (size_t i = 0; i < wanted->count; i++) {
        const tarn_plan_column *found = tarn_column_map_get(&map, wanted->items[i].id);
        places[i] = found ? (int32_t)(found - among->items) : -1;
    }
    return places;
}

static bool is_parameter(const lambda_scope *scope, tarn_column_id id) {
    for (; scope; scope = scope->outer)
        for (size_t i = 0; i + 1 < scope->lambda->arg_count; i++)
            if (scope->lambda->args[i]->column.id == id) return true;
    return false;
}

/* Whether `test` holds for any column that the expression reads. */
static bool any_read(const tarn_expr *expr, const lambda_scope *scope,
                     bool (*test)(const tarn_expr *, void *), void *context) {
    if (expr->kind == TARN_EXPR_COLUMN) return !is_parameter(scope, expr->column.id) && test(expr, context);
    lambda_scope inner = {expr, scope};
    for (size_t i = 0; i < expr->arg_count; i++)
        if (any_read(expr->args[i], expr->kind == TARN_EXPR_LAMBDA ? &inner : scope, test, context))
            return true;
    return false;
}

typedef struct {
    tarn_query *query;
    tarn_column_set *set;
} collector;

static bool fails_to_add(const tarn_expr *column, void *context) {
    collector *c = context;
    return tarn_column_map_put(c->query, c->set, column->column.id, (void *)column) != TARN_OK;
}

tarn_status tarn_column_set_add_used(tarn_query *q, tarn_column_set *set, const tarn_expr *expr) {
    return any_read(expr, NULL, fails_to_add, &(collector){q, set}) ? TARN_NO_MEMORY : TARN_OK;
}

static bool is_in_set(const tarn_expr *column, void *set) {
    return tarn_column_set_has(set, column->column.id);
}

static bool is_outside_set(const tarn_expr *column, void *set) {
    return !is_in_set(column, set);
}

bool tarn_expr_reads_only(const tarn_expr *expr, const tarn_column_set *set) {
    return !any_read(expr, NULL, is_outside_set, (void *)set);
}

bool tarn_expr_reads_any(const tarn_expr *expr, const tarn_column_set *set) {
    return any_read(expr, NULL, is_in_set, (void *)set);
}

bool tarn_expr_reads_columns(const tarn_expr *expr) {
    return !tarn_expr_reads_only(expr, &(tarn_column_set){0});
}

static tarn_status substitute(tarn_query *q UNUSED, tarn_expr **expr, void *map) {
    tarn_expr *replacement =
        (*expr)->kind == TARN_EXPR_COLUMN ? tarn_column_map_get(map, (*expr)->column.id) : NULL;
    if (replacement) *expr = replacement;
    return TARN_OK;
}

tarn_status tarn_expr_substitute(tarn_query *q, tarn_expr **expr, const tarn_column_map *map) {
    return map->count ? tarn_expr_rewrite(q, expr, substitute, (void *)map) : TARN_OK;
}
