/* Maps with the same entries in another order are one key of a GROUP BY. */
#pragma once

#include "core/env.h"
#include "core/vector.h"

/* If `*v` holds maps at any depth, replaces it by a flat vector in which each has its keys in order. */
MUST_USE tarn_status tarn_sort_maps(const tarn_env *env, tarn_vector *v, size_t rows, tarn_arena *arena,
                                    tarn_error *err);
