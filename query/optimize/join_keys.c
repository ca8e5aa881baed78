/* Turns a join's equalities into keys, each a plain column of its side, and applies the hints. */
#include "optimize/rewrite.h"
#include "optimize/rules.h"

typedef struct {
    tarn_plan *join;
    tarn_column_set columns[2];
    bool is_projected[2];
} sides;

/* Makes the side compute `*key`, and leaves a reference to it. */
static tarn_status as_column(tarn_query *q, sides *s, size_t side, tarn_expr **key) {
    if ((*key)->kind == TARN_EXPR_COLUMN) return TARN_OK;
    tarn_plan **child = &s->join->children[side];
    if (!s->is_projected[side]) TRY(tarn_add_projection(q, child, &(*child)->columns));
    s->is_projected[side] = true;
    TRY(tarn_plan_add_expr(q, *child, *key, "key"));
    TRY_ALLOC(*key = tarn_plan_column_expr(q, *child, (*child)->columns.count - 1), q->err);
    return TARN_OK;
}

static bool find_key(const sides *s, const tarn_expr *condition, tarn_join_key *key) {
    bool null_safe = condition->kind == TARN_EXPR_SAME;
    if (!null_safe && !(condition->kind == TARN_EXPR_COMPARE && condition->comparison == TARN_EQ))
        return false;
    for (size_t first = 0; first < 2 && !tarn_expr_is_volatile(condition); first++) {
        *key = (tarn_join_key){condition->args[first], condition->args[!first], null_safe};
        if (tarn_expr_reads_only(key->left, &s->columns[0]) &&
            tarn_expr_reads_only(key->right, &s->columns[1]))
            return true;
    }
    return false;
}

static tarn_status add_key(tarn_query *q, sides *s, tarn_join_key key) {
    TRY(as_column(q, s, 0, &key.left));
    TRY(as_column(q, s, 1, &key.right));
    PUSH(s->join->join.keys, &q->arena, q->err, key);
    return TARN_OK;
}

static tarn_status split_membership(tarn_query *q, sides *s) {
    tarn_plan *join = s->join;
    tarn_expr_list terms = {0};
    tarn_join_key key;
    TRY(tarn_expr_conjuncts(q, join->join.membership, &terms));
    for (size_t i = 0; i < terms.count; i++)
        if (!find_key(s, terms.items[i], &key) || key.null_safe) return TARN_OK;
    for (size_t i = 0; i < terms.count && find_key(s, terms.items[i], &key); i++) {
        TRY(add_key(q, s, key));
        key = join->join.keys.items[join->join.keys.count - 1];
        TRY_ALLOC(terms.items[i] = tarn_expr_compare(q, TARN_EQ, key.left, key.right), q->err);
    }
    join->join.membership_keys = terms.count;
    TRY_ALLOC(join->join.membership = tarn_expr_and(q, terms.items, terms.count), q->err);
    return TARN_OK;
}

/* Where the sides disagree, the order of Spark holds: broadcast, then merge, then partitioned. */
static void apply_hints(const tarn_query *q, tarn_plan *join) {
    static const int rank[] = {[TARN_JOIN_BROADCAST] = 3, [TARN_JOIN_MERGE] = 2, [TARN_JOIN_PARTITIONED] = 1};
    tarn_join_strategy left = tarn_plan_hint(join->children[0]), right = tarn_plan_hint(join->children[1]);
    join->join.strategy = rank[left] > rank[right] ? left : right ? right : q->settings->join_strategy;
    join->join.build_left = rank[left] > rank[right] && tarn_join_can_build_left(join);
}

static tarn_status rewrite(tarn_query *q, tarn_plan **slot, void *context UNUSED) {
    tarn_plan *join = *slot;
    if (join->kind != TARN_PLAN_JOIN || join->join.membership_keys) return TARN_OK;
    sides s = {join};
    for (size_t side = 0; side < 2; side++)
        TRY(tarn_column_set_add_list(q, &s.columns[side], &join->children[side]->columns));
    for (size_t k = 0; k < join->join.keys.count; k++) {
        TRY(as_column(q, &s, 0, &join->join.keys.items[k].left));
        TRY(as_column(q, &s, 1, &join->join.keys.items[k].right));
    }
    tarn_expr_list terms = {0};
    for (size_t i = 0; i < join->exprs.count; i++) TRY(tarn_expr_conjuncts(q, join->exprs.items[i], &terms));
    join->exprs = (tarn_expr_list){0};
    for (size_t i = 0; i < terms.count; i++) {
        tarn_join_key key;
        if (find_key(&s, terms.items[i], &key))
            TRY(add_key(q, &s, key));
        else
            PUSH(join->exprs, &q->arena, q->err, terms.items[i]);
    }
    if (join->join.membership) TRY(split_membership(q, &s));
    apply_hints(q, join);
    return TARN_OK;
}

tarn_status tarn_plan_join_keys(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_rewrite(q, plan, rewrite, NULL);
}
