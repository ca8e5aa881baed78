/* The optimizer's rules, one a file. Each keeps the columns of the plan that it is given, and their order. */
#pragma once

#include "plan/column_set.h"

MUST_USE tarn_status tarn_simplify_expressions(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_merge_projections(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_simplify_outer_joins(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_push_filters(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_inline_ctes(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_filter_ctes(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_remove_empty(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_push_limits(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_drop_null_checks(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_prune_columns(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_prune_fields(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_answer_from_metadata(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_aggregate_early(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_order_joins(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_plan_join_keys(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_choose_build_sides(tarn_query *q, tarn_plan **plan);
MUST_USE tarn_status tarn_place_runtime_filters(tarn_query *q, tarn_plan **plan);

/* Takes the filters of the joins in `plan` off its scans. */
MUST_USE tarn_status tarn_withdraw_runtime_filters(tarn_query *q, tarn_plan *plan);

bool tarn_rule_is_enabled(const tarn_query *q, const char *name);
