/* input_file_name(): a column of the scan, carried up to where it is asked for. */
#include <strings.h>

#include "bind/binder.h"
#include "plan/relation.h"

static size_t count_file_scans(const tarn_plan *plan) {
    if (plan->kind == TARN_PLAN_SCAN) return plan->scan.relation->has_files;
    if (plan->kind == TARN_PLAN_AGGREGATE) return 0;
    if (plan->kind == TARN_PLAN_WITH) return count_file_scans(plan->children[1]);
    bool left_only = plan->kind == TARN_PLAN_JOIN &&
                     (plan->join.kind == TARN_JOIN_SEMI || plan->join.kind == TARN_JOIN_ANTI);
    size_t count = 0;
    for (size_t i = 0; i < (left_only ? 1 : plan->child_count); i++) {
        size_t below = count_file_scans(plan->children[i]);
        count = plan->kind == TARN_PLAN_UNION ? MAX(count, below) : count + below;
    }
    return count;
}

static const char column_name[] = "input_file_name()";

/* Makes the file's name the plan's last column, or finds that it is. */
static tarn_status carry_up(tarn_query *q, tarn_plan **slot, tarn_position position) {
    tarn_plan *plan = *slot;
    if (plan->columns.count && plan->columns.items[plan->columns.count - 1].name == column_name)
        return TARN_OK;
    if (count_file_scans(plan) == 0) {
        tarn_expr *none = tarn_expr_string(q, "", 0);
        TRY(tarn_build_project(q, slot, NULL));
        return tarn_build_define(q, *slot, tarn_new_column(q, tarn_type_of(TARN_STRING), column_name), none);
    }
    tarn_plan_column column = tarn_new_column(q, tarn_type_of(TARN_STRING), column_name);
    switch (plan->kind) {
    case TARN_PLAN_SCAN: return tarn_plan_add_scan_column(q, plan, TARN_SCAN_FILE_NAME, column_name);
    case TARN_PLAN_UNION:
        for (size_t i = 0; i < plan->child_count; i++) TRY(carry_up(q, &plan->children[i], position));
        break;
    case TARN_PLAN_EXPAND:
    case TARN_PLAN_RECURSIVE:
        return tarn_query_fail(q, position, "UNSUPPORTED_FEATURE.INPUT_FILE_NAME",
                               "call input_file_name() in the SELECT that reads the files");
    default: {
        size_t side =
            plan->kind == TARN_PLAN_WITH || (plan->child_count == 2 && !count_file_scans(plan->children[0]));
        TRY(carry_up(q, &plan->children[side], position));
        const tarn_column_list *below = &plan->children[side]->columns;
        column = below->items[below->count - 1];
        if (tarn_columns_find(&plan->columns, column.id) >= 0) {
            TRY(tarn_build_project(q, slot, NULL));
            return tarn_plan_add_expr(q, *slot, tarn_column_reference(q, &column), column_name);
        }
    }
    }
    return tarn_build_pass(q, plan, column);
}

static bool reads_cte(const tarn_plan *plan) {
    for (size_t i = 0; plan->kind != TARN_PLAN_AGGREGATE && i < plan->child_count; i++)
        if (reads_cte(plan->children[i])) return true;
    return plan->kind == TARN_PLAN_CTE_SCAN;
}

tarn_status tarn_bind_file_name(tarn_scope *scope, tarn_position position, tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    tarn_plan **plan = &scope->source->plan;
    size_t scans = *plan ? count_file_scans(*plan) : 0;
    if (scans > 1)
        return tarn_query_fail(q, position, "MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION",
                               "input_file_name() cannot tell which of the joined tables is meant; "
                               "call it in a subquery over one");
    if (scans == 0 && *plan && reads_cte(*plan))
        return tarn_query_fail(q, position, "UNSUPPORTED_FEATURE.INPUT_FILE_NAME",
                               "call input_file_name() inside the CTE that reads the files");
    if (scans) TRY(carry_up(q, plan, position));
    TRY_ALLOC(*out = scans ? tarn_last_column(q, *plan) : tarn_expr_string(q, "", 0), q->err);
    (*out)->position = position;
    return TARN_OK;
}

tarn_status tarn_bind_file_metadata(tarn_scope *scope, const char *field, tarn_position position,
                                    tarn_expr **out) {
    tarn_query *q = scope->binder->q;
    bool is_path = strcasecmp(field, "file_path") == 0;
    if (!is_path && strcasecmp(field, "file_name") != 0)
        return tarn_query_fail(q, position, "UNSUPPORTED_FEATURE.FILE_METADATA",
                               "of `_metadata`, Tarn has file_path and file_name, but not `%s`", field);
    TRY(tarn_bind_file_name(scope, position, out));
    if ((*out)->kind == TARN_EXPR_CONSTANT)
        return tarn_query_fail(q, position, "UNRESOLVED_COLUMN",
                               "only what is read from files has `_metadata`");
    if (is_path) return TARN_OK;
    tarn_expr *args[] = {*out, tarn_expr_string(q, "/", 1), tarn_expr_integer(q, TARN_INT, -1)};
    TRY_ALLOC(args[1] && args[2], q->err);
    return tarn_call_function(q, "substring_index", args, 3, position, out);
}
