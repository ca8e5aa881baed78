/* Builds structs, lists and maps from the values and levels of their leaves. */
#pragma once

#include "parquet/read/leaf.h"

/* A flat vector of `entries`, once the node's leaves have all been read for the same rows. */
MUST_USE tarn_status tarn_assemble(const tarn_projected_node *node, const tarn_leaf_reader *leaves,
                                   size_t entries, tarn_arena *arena, tarn_vector *out, tarn_error *err);
