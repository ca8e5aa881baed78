/* A tree of joins taken apart into its inputs and the conditions between them, so that any order can be
 * priced. */
#pragma once

#include "optimize/estimate.h"

#define TARN_MOST_JOIN_INPUTS 64

typedef uint64_t tarn_input_set; /* a bit for each input */

typedef struct {
    tarn_plan *plan;
    /* For the right side of a left, semi, anti or mark join: that join. It can be made at any point after the
     * inputs that its conditions read, and only with this input alone on its right. */
    tarn_plan *join;
    tarn_input_set requires;
    tarn_join_estimate matches;
} tarn_join_vertex;

typedef struct {
    tarn_expr *expr;
    tarn_input_set inputs;
    double share;
} tarn_join_edge;

typedef struct {
    tarn_expr *column;
    size_t input;
    tarn_column_facts facts;
} tarn_class_member;

/* Columns that are all equal, at most one from each input. */
typedef struct {
    TARN_LIST(tarn_class_member) members;
    tarn_input_set inputs;
} tarn_equal_class;

typedef struct {
    tarn_estimator *estimator;
    TARN_LIST(tarn_join_vertex) inputs;
    TARN_LIST(tarn_join_edge) edges;
    TARN_LIST(tarn_equal_class) classes;
    tarn_expr_list conditions; /* as collected, before they become edges and classes */
} tarn_join_graph;

/* One way to join a set of inputs. */
typedef struct tarn_join_tree {
    tarn_input_set inputs;
    double rows, cost;
    const struct tarn_join_tree *left, *right; /* NULL for one input */
} tarn_join_tree;

/* Whether the node's joins can be reordered with those around it. */
bool tarn_is_reorderable(const tarn_plan *plan);

/* Collects inputs and conditions. The caller then estimates the inputs, and calls tarn_join_graph_connect. */
MUST_USE tarn_status tarn_join_graph_collect(tarn_join_graph *graph, tarn_plan *root);
MUST_USE tarn_status tarn_join_graph_connect(tarn_join_graph *graph);

/* Prices joining two trees. False if that is not allowed; `*is_linked` tells it from a cross product. */
bool tarn_join_graph_price(const tarn_join_graph *graph, const tarn_join_tree *left,
                           const tarn_join_tree *right, tarn_join_tree *out, bool *is_linked);

MUST_USE tarn_status tarn_join_graph_build(const tarn_join_graph *graph, const tarn_join_tree *tree,
                                           tarn_plan **out);
