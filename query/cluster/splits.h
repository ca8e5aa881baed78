/* Cutting a query into splits, and running it on one. */
#pragma once

#include "commands/command.h"
#include "metadata.h"

/* Runs a statement whose options have `split_by` or `split`. */
tarn_command tarn_command_split;

/* What a file adds to a task's share of bytes, so that no task gets very many small ones. */
static inline uint64_t tarn_task_cost(const tarn_data_file *file) {
    return MIN(file->size, (uint64_t)1 << 40) + ((uint64_t)64 << 10);
}

static inline uint64_t tarn_task_bytes(size_t asked) {
    return asked ? asked : (uint64_t)64 << 20;
}
