/* Chooses the cheapest order for each tree of joins: among all orders for a few inputs, greedily for many. */
#include "optimize/join_graph.h"
#include "optimize/rewrite.h"
#include "optimize/rules.h"

/* Trying every order takes time in proportion to 3 to the power of this. */
#define MOST_SEARCHED_INPUTS 10

static tarn_join_tree leaf(const tarn_join_graph *graph, size_t index) {
    return (tarn_join_tree){.inputs = (tarn_input_set)1 << index,
                            .rows = graph->inputs.items[index].plan->estimated_rows};
}

/* `*out` is NULL if every order needs a cross product. */
static tarn_status search_all(const tarn_join_graph *graph, const tarn_join_tree **out) {
    tarn_query *q = graph->estimator->query;
    tarn_input_set all = ((tarn_input_set)1 << graph->inputs.count) - 1;
    tarn_join_tree *best, tried;
    NEW(best, all + 1, &q->arena, q->err);
    for (size_t i = 0; i < graph->inputs.count; i++) best[(size_t)1 << i] = leaf(graph, i);
    for (tarn_input_set set = 1; set <= all; set++) {
        for (tarn_input_set left = (set - 1) & set; left; left = (left - 1) & set) {
            bool is_linked;
            if (!best[left].inputs || !best[set ^ left].inputs) continue;
            if (!tarn_join_graph_price(graph, &best[left], &best[set ^ left], &tried, &is_linked) ||
                !is_linked)
                continue;
            bool is_tie_for_larger_left =
                tried.cost == best[set].cost && tried.left->rows > tried.right->rows;
            if (!best[set].inputs || tried.cost < best[set].cost || is_tie_for_larger_left) best[set] = tried;
        }
    }
    *out = best[all].inputs ? &best[all] : NULL;
    return TARN_OK;
}

/* Each step makes the cheapest join; cross products come last. */
static tarn_status search_greedily(const tarn_join_graph *graph, const tarn_join_tree **out) {
    tarn_query *q = graph->estimator->query;
    size_t count = graph->inputs.count;
    tarn_join_tree *made, *parts[TARN_MOST_JOIN_INPUTS];
    NEW(made, 2 * count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) *(parts[i] = made++) = leaf(graph, i);
    for (; count > 1; count--) {
        size_t best_left = 0, best_right = 0;
        double best_score = INFINITY;
        for (size_t left = 0; left < count; left++) {
            for (size_t right = 0; right < count; right++) {
                tarn_join_tree tried;
                bool is_linked;
                if (left == right ||
                    !tarn_join_graph_price(graph, parts[left], parts[right], &tried, &is_linked))
                    continue;
                double score =
                    is_linked ? tried.cost - parts[left]->cost - parts[right]->cost : tried.rows * 1e100;
                if (score >= best_score && best_left != best_right) continue;
                best_score = score;
                best_left = left;
                best_right = right;
                *made = tried;
            }
        }
        parts[best_left] = made++;
        parts[best_right] = parts[count - 1];
    }
    *out = made - 1;
    return TARN_OK;
}

static tarn_status order(tarn_estimator *e, tarn_plan **slot) {
    tarn_plan *plan = *slot;
    if (!tarn_is_reorderable(plan)) {
        for (size_t i = 0; i < plan->child_count; i++) {
            if (i == 1) TRY(tarn_estimate_cte(e, plan));
            TRY(order(e, &plan->children[i]));
        }
        return tarn_estimate_node(e, plan);
    }
    tarn_join_graph graph = {e};
    TRY(tarn_join_graph_collect(&graph, plan));
    for (size_t i = 0; i < graph.inputs.count; i++) TRY(order(e, &graph.inputs.items[i].plan));
    TRY(tarn_join_graph_connect(&graph));

    const tarn_join_tree *best = NULL;
    tarn_plan *ordered;
    if (graph.inputs.count <= MOST_SEARCHED_INPUTS) TRY(search_all(&graph, &best));
    if (!best) TRY(search_greedily(&graph, &best));
    TRY(tarn_join_graph_build(&graph, best, &ordered));
    ordered->measured_rows = plan->measured_rows;
    ordered->estimated_rows = plan->measured_rows > 0 ? plan->measured_rows : best->rows;
    return tarn_replace_plan(e->query, slot, ordered);
}

tarn_status tarn_order_joins(tarn_query *q, tarn_plan **plan) {
    return tarn_plan_has_kind(*plan, TARN_PLAN_JOIN) ? order(&(tarn_estimator){q}, plan) : TARN_OK;
}
