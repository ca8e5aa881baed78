#include "optimize/join_graph.h"

#include "functions/function.h"
#include "optimize/rewrite.h"

/* What it costs to hold a row and index it, and to stream one past, where making a row costs 1. Most rows
 * that do not match never reach the join: runtime filters drop them in the scan. */
#define BUILD_COST 2.0
#define PROBE_COST 0.1

#define BIT(index) ((tarn_input_set)1 << (index))

static bool is_column_of(const tarn_expr *expr, void *plan) {
    return expr->kind == TARN_EXPR_COLUMN &&
           tarn_columns_find(&((tarn_plan *)plan)->columns, expr->column.id) >= 0;
}

static bool is_division(const tarn_expr *expr) {
    static const char *const names[] = {"/", "%", "div", "pmod"};
    for (size_t i = 0; expr->kind == TARN_EXPR_CALL && i < COUNT_OF(names); i++)
        if (!strcmp(expr->call.function->name, names[i])) return true;
    return false;
}

/* Whether the expression parses text from `input`, or divides by a value of it, with no CASE to guard that.
 * Unlike an overflow, these fail on everyday data, such as the rows that an earlier join was to drop. */
static bool may_reject(const tarn_expr *expr, tarn_plan *input) {
    bool parses = expr->kind == TARN_EXPR_CAST && expr->cast_mode == TARN_CAST_ANSI &&
                  expr->args[0]->type->id == TARN_STRING;
    if ((parses || is_division(expr)) && tarn_expr_any(expr->args[expr->arg_count - 1], is_column_of, input))
        return true;
    for (size_t i = 0; i < (expr->kind == TARN_EXPR_CASE ? 1 : expr->arg_count); i++)
        if (may_reject(expr->args[i], input)) return true;
    return false;
}

static bool has_cross_join(const tarn_plan *plan) {
    if (plan->kind == TARN_PLAN_FILTER) return has_cross_join(plan->children[0]);
    if (plan->kind != TARN_PLAN_JOIN) return false;
    if (plan->join.kind != TARN_JOIN_INNER) return has_cross_join(plan->children[0]);
    return (!plan->exprs.count && !plan->join.keys.count) || has_cross_join(plan->children[0]) ||
           has_cross_join(plan->children[1]);
}

/* Whether the node's conditions must see only the rows that a child gives, which is then ordered on its own.
 * A child with a cross join is only an accident of how the tables were listed. */
static bool relies_on_child(const tarn_plan *plan, size_t index) {
    tarn_plan *child = plan->children[index];
    bool rejects =
        plan->kind == TARN_PLAN_JOIN && plan->join.membership && may_reject(plan->join.membership, child);
    for (size_t i = 0; !rejects && i < plan->exprs.count; i++)
        rejects = may_reject(plan->exprs.items[i], child);
    return rejects && !has_cross_join(child);
}

bool tarn_is_reorderable(const tarn_plan *plan) {
    if ((plan->kind != TARN_PLAN_JOIN && plan->kind != TARN_PLAN_FILTER) || tarn_plan_is_volatile(plan))
        return false;
    if (plan->kind == TARN_PLAN_FILTER)
        return !plan->children[0]->hint && !relies_on_child(plan, 0) &&
               tarn_is_reorderable(plan->children[0]);
    /* A correlated subquery must not meet rows that were to be dropped first: for those it may give two
     * values. */
    if (plan->join.kind == TARN_JOIN_SINGLE) return !plan->exprs.count && !plan->join.keys.count;
    return plan->join.kind != TARN_JOIN_RIGHT && plan->join.kind != TARN_JOIN_FULL;
}

static tarn_status collect_keys(tarn_join_graph *graph, const tarn_plan *join) {
    tarn_query *q = graph->estimator->query;
    for (size_t k = 0; k < join->join.keys.count; k++) {
        const tarn_join_key *key = &join->join.keys.items[k];
        tarn_expr *equal = key->null_safe ? tarn_expr_same(q, key->left, key->right)
                                          : tarn_expr_compare(q, TARN_EQ, key->left, key->right);
        TRY_ALLOC(equal, q->err);
        PUSH(graph->conditions, &q->arena, q->err, equal);
    }
    return TARN_OK;
}

static tarn_status add_input(tarn_join_graph *graph, tarn_plan *plan, tarn_plan *join) {
    tarn_query *q = graph->estimator->query;
    PUSH(graph->inputs, &q->arena, q->err, (tarn_join_vertex){plan, join});
    return TARN_OK;
}

/* `promised` inputs are still to come from the nodes above. */
static tarn_status collect(tarn_join_graph *graph, tarn_plan *plan, size_t promised, bool is_root) {
    bool is_settled = !is_root && (plan->hint || plan->measured_rows > 0);
    if (is_settled || !tarn_is_reorderable(plan) ||
        graph->inputs.count + promised + 2 > TARN_MOST_JOIN_INPUTS)
        return add_input(graph, plan, NULL);
    bool is_join = plan->kind == TARN_PLAN_JOIN;
    for (size_t i = 0; i < plan->child_count; i++) {
        tarn_plan *child = plan->children[i];
        if (i && plan->join.kind != TARN_JOIN_INNER) return add_input(graph, child, plan);
        if (relies_on_child(plan, i))
            TRY(add_input(graph, child, NULL));
        else
            TRY(collect(graph, child, promised + (is_join && !i), is_root && !is_join));
    }
    if (is_join) TRY(collect_keys(graph, plan));
    return tarn_exprs_append(graph->estimator->query, &graph->conditions, &plan->exprs);
}

tarn_status tarn_join_graph_collect(tarn_join_graph *graph, tarn_plan *root) {
    return collect(graph, root, 0, true);
}

typedef struct {
    const tarn_join_graph *graph;
    tarn_column_map owners; /* the input of each column */
    tarn_input_set found;
} input_finder;

static bool note_input(const tarn_expr *expr, void *context) {
    input_finder *finder = context;
    const tarn_join_vertex *owner =
        expr->kind == TARN_EXPR_COLUMN ? tarn_column_map_get(&finder->owners, expr->column.id) : NULL;
    if (owner) finder->found |= BIT(owner - finder->graph->inputs.items);
    return false;
}

static tarn_status note_inputs(tarn_query *q UNUSED, tarn_expr **expr, void *finder) {
    tarn_expr_any(*expr, note_input, finder);
    return TARN_OK;
}

static tarn_input_set inputs_of(input_finder *finder, const tarn_expr *expr) {
    finder->found = 0;
    tarn_expr_any(expr, note_input, finder);
    return finder->found;
}

static tarn_status class_of(tarn_join_graph *graph, input_finder *finder, tarn_expr *column, size_t *index) {
    for (*index = 0; *index < graph->classes.count; ++*index)
        for (size_t m = 0; m < graph->classes.items[*index].members.count; m++)
            if (graph->classes.items[*index].members.items[m].column->column.id == column->column.id)
                return TARN_OK;
    tarn_query *q = graph->estimator->query;
    tarn_equal_class alone = {.inputs = inputs_of(finder, column)};
    size_t input = (size_t)__builtin_ctzll(alone.inputs);
    tarn_column_facts facts =
        tarn_expr_facts(graph->estimator, column, graph->inputs.items[input].plan->estimated_rows);
    PUSH(alone.members, &q->arena, q->err, (tarn_class_member){column, input, facts});
    PUSH(graph->classes, &q->arena, q->err, alone);
    return TARN_OK;
}

/* Puts both sides of an equality in one class, unless that would give it two columns of one input. */
static tarn_status unite(tarn_join_graph *graph, input_finder *finder, const tarn_expr *equality,
                         bool *united) {
    tarn_query *q = graph->estimator->query;
    size_t first, second;
    TRY(class_of(graph, finder, equality->args[0], &first));
    TRY(class_of(graph, finder, equality->args[1], &second));
    tarn_equal_class *into = &graph->classes.items[first], *from = &graph->classes.items[second];
    *united = into == from || !(into->inputs & from->inputs);
    if (into == from || !*united) return TARN_OK;
    for (size_t m = 0; m < from->members.count; m++)
        PUSH(into->members, &q->arena, q->err, from->members.items[m]);
    into->inputs |= from->inputs;
    *from = graph->classes.items[--graph->classes.count];
    return TARN_OK;
}

static double share_of_edge(const tarn_join_graph *graph, input_finder *finder, tarn_expr *expr) {
    bool is_equality =
        expr->kind == TARN_EXPR_SAME || (expr->kind == TARN_EXPR_COMPARE && expr->comparison == TARN_EQ);
    tarn_column_facts facts[2];
    double rows[2];
    for (size_t side = 0; is_equality && side < 2; side++) {
        tarn_input_set inputs = inputs_of(finder, expr->args[side]);
        if (!inputs) return tarn_selectivity(graph->estimator, &expr, 1);
        rows[side] = graph->inputs.items[__builtin_ctzll(inputs)].plan->estimated_rows;
        facts[side] = tarn_expr_facts(graph->estimator, expr->args[side], rows[side]);
    }
    if (is_equality) return 1 / tarn_key_domain(&facts[0], rows[0], &facts[1], rows[1]);
    /* Much of what an OR drops was dropped already, by the conditions that it implied for each input. */
    double share = tarn_selectivity(graph->estimator, &expr, 1);
    return expr->kind == TARN_EXPR_OR ? MAX(share, 0.25) : share;
}

tarn_status tarn_join_graph_connect(tarn_join_graph *graph) {
    tarn_query *q = graph->estimator->query;
    input_finder finder = {graph};
    tarn_input_set dependent = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        tarn_join_vertex *input = &graph->inputs.items[i];
        for (size_t c = 0; c < input->plan->columns.count; c++)
            TRY(tarn_column_map_put(q, &finder.owners, input->plan->columns.items[c].id, input));
        if (!input->join) continue;
        if (input->join->join.kind == TARN_JOIN_MARK)
            TRY(tarn_column_map_put(q, &finder.owners, input->join->join.mark, input));
        dependent |= BIT(i);
        finder.found = 0;
        TRY(tarn_plan_each_expr(q, input->join, note_inputs, &finder));
        input->requires = finder.found & ~BIT(i);
        tarn_plan sized = *input->join;
        sized.children = (tarn_plan *[]){
            graph->inputs.items[input->requires ? __builtin_ctzll(input->requires) : 0].plan, input->plan};
        TRY(tarn_estimate_matches(graph->estimator, &sized, &input->matches));
    }
    for (size_t i = 0; i < graph->conditions.count; i++) {
        tarn_expr *expr = graph->conditions.items[i];
        tarn_input_set inputs = inputs_of(&finder, expr);
        bool united = false;
        if (tarn_is_column_equality(expr) && __builtin_popcountll(inputs) == 2 && !(inputs & dependent))
            TRY(unite(graph, &finder, expr, &united));
        /* One without columns may go anywhere; the first input is never a dependent one. */
        if (!united)
            PUSH(graph->edges, &q->arena, q->err,
                 (tarn_join_edge){expr, inputs ? inputs : BIT(0), share_of_edge(graph, &finder, expr)});
    }
    return TARN_OK;
}

static const tarn_join_vertex *as_dependent(const tarn_join_graph *graph, const tarn_join_tree *tree) {
    const tarn_join_vertex *input = &graph->inputs.items[__builtin_ctzll(tree->inputs)];
    return !tree->left && input->join ? input : NULL;
}

/* Whether a tree has applied the edge: one input alone has applied none. */
static bool covers(const tarn_join_tree *tree, const tarn_join_edge *edge) {
    return tree->left && !(edge->inputs & ~tree->inputs);
}

static bool is_applied_at(const tarn_join_tree *tree, const tarn_join_edge *edge) {
    return covers(tree, edge) && !covers(tree->left, edge) && !covers(tree->right, edge);
}

/* The member in `inputs` with the fewest values. */
static const tarn_class_member *member_in(const tarn_equal_class *class, tarn_input_set inputs) {
    const tarn_class_member *best = NULL;
    for (const tarn_class_member *m = class->members.items; m < class->members.items + class->members.count;
         m++)
        if (inputs & BIT(m->input) && (!best || m->facts.distinct < best->facts.distinct)) best = m;
    return best;
}

/* One pair of rows in so many has equal keys; 0 if there are no keys. */
static double key_domain(const tarn_join_graph *graph, const tarn_join_tree *left,
                         const tarn_join_tree *right) {
    double product = 1, greatest = 0, left_rows = 1, right_rows = 1;
    tarn_input_set common = left->inputs | right->inputs; /* the inputs that have a column in every key */
    for (const tarn_equal_class *c = graph->classes.items; c < graph->classes.items + graph->classes.count;
         c++) {
        if (!(c->inputs & left->inputs) || !(c->inputs & right->inputs)) continue;
        const tarn_class_member *a = member_in(c, left->inputs), *b = member_in(c, right->inputs);
        double domain =
            tarn_key_domain(&a->facts, MIN(graph->inputs.items[a->input].plan->estimated_rows, left->rows),
                            &b->facts, MIN(graph->inputs.items[b->input].plan->estimated_rows, right->rows));
        product *= domain;
        greatest = MAX(greatest, domain);
        common &= c->inputs;
        for (const tarn_class_member *m = c->members.items; m < c->members.items + c->members.count; m++) {
            if (left->inputs & BIT(m->input)) left_rows = MAX(left_rows, m->facts.rows);
            if (right->inputs & BIT(m->input)) right_rows = MAX(right_rows, m->facts.rows);
        }
    }
    if (greatest == 0) return 0;
    return common & left->inputs && common & right->inputs
               ? tarn_composite_domain(product, greatest, left_rows, right_rows)
               : product;
}

bool tarn_join_graph_price(const tarn_join_graph *graph, const tarn_join_tree *left,
                           const tarn_join_tree *right, tarn_join_tree *out, bool *is_linked) {
    const tarn_join_vertex *dependent = as_dependent(graph, right);
    if (as_dependent(graph, left) || (dependent && dependent->requires & ~left->inputs)) return false;
    *out = (tarn_join_tree){.inputs = left->inputs | right->inputs, .left = left, .right = right};
    double pairs, share = 1;
    if (dependent) {
        pairs = left->rows * MIN(dependent->matches.fanout, right->rows);
        out->rows = left->rows * tarn_join_growth(dependent->join->join.kind, dependent->matches);
        *is_linked = true;
    } else {
        double domain = key_domain(graph, left, right);
        out->rows = pairs = left->rows * right->rows / MAX(domain, 1);
        *is_linked = domain > 0;
    }
    for (const tarn_join_edge *edge = graph->edges.items; edge < graph->edges.items + graph->edges.count;
         edge++) {
        if (!is_applied_at(out, edge)) continue;
        bool links = edge->inputs & left->inputs && edge->inputs & right->inputs;
        bool is_key = edge->expr->kind == TARN_EXPR_SAME ||
                      (edge->expr->kind == TARN_EXPR_COMPARE && edge->expr->comparison == TARN_EQ);
        if (links && is_key && !dependent) pairs *= edge->share;
        /* Beside a key, a second one seldom drops as much as it would alone. */
        share *= links && is_key && *is_linked ? sqrt(edge->share) : edge->share;
        *is_linked |= links;
    }
    out->rows = MIN(MAX(out->rows * share, 1), 1e30);
    out->cost = left->cost + right->cost + MAX(pairs, out->rows) + BUILD_COST * MIN(left->rows, right->rows) +
                PROBE_COST * MAX(left->rows, right->rows);
    return true;
}

tarn_status tarn_join_graph_build(const tarn_join_graph *graph, const tarn_join_tree *tree, tarn_plan **out) {
    tarn_query *q = graph->estimator->query;
    if (!tree->left) {
        *out = graph->inputs.items[__builtin_ctzll(tree->inputs)].plan;
        return TARN_OK;
    }
    tarn_plan *left, *right;
    TRY(tarn_join_graph_build(graph, tree->left, &left));
    TRY(tarn_join_graph_build(graph, tree->right, &right));
    tarn_expr_list conditions = {0};
    for (const tarn_equal_class *c = graph->classes.items; c < graph->classes.items + graph->classes.count;
         c++) {
        const tarn_class_member *a = member_in(c, tree->left->inputs), *b = member_in(c, tree->right->inputs);
        tarn_expr *equal = a && b ? tarn_expr_compare(q, TARN_EQ, a->column, b->column) : NULL;
        TRY_ALLOC(equal || !a || !b, q->err);
        if (equal) PUSH(conditions, &q->arena, q->err, equal);
    }
    for (size_t i = 0; i < graph->edges.count; i++)
        if (is_applied_at(tree, &graph->edges.items[i]))
            PUSH(conditions, &q->arena, q->err, graph->edges.items[i].expr);

    const tarn_join_vertex *dependent = as_dependent(graph, tree->right);
    TRY_ALLOC(*out = tarn_plan_join(q, TARN_JOIN_INNER, left, right, NULL), q->err);
    (*out)->estimated_rows = tree->rows;
    (*out)->exprs = dependent ? dependent->join->exprs : conditions;
    if (!dependent) return TARN_OK;
    (*out)->join = dependent->join->join;
    (*out)->estimated_rows =
        MAX(tree->left->rows * tarn_join_growth((*out)->join.kind, dependent->matches), 1);
    TRY(tarn_plan_available(q, *out, &(*out)->columns));
    return tarn_add_filter(q, out, &conditions);
}
