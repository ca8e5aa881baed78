/* The result of a plan, kept for later plans. It spills when memory is short. */
#pragma once

#include "commands/command.h"
#include "exec/spill/spool.h"
#include "plan/relation.h"

typedef struct {
    tarn_relation relation;
    tarn_spool *spool; /* of one partition */
} tarn_held_rows;

/* The first member of a tarn_held_rows. */
tarn_relation tarn_held_relation(const char *name, const tarn_type *schema);

/* Runs the plan once, and keeps its rows until the statement ends. Scan `*out` with tarn_plan_scan, any
 * number of times; its fields are the plan's columns. */
MUST_USE tarn_status tarn_hold_plan(tarn_query *q, tarn_plan *plan, const char *name,
                                    const tarn_relation **out);
