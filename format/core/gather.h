/* The loops that move values by index, whatever their type. */
#pragma once

#include "core/base.h"

/* Item i of `out` becomes item `picks[i]` of `in`. Neither need be aligned. */
void tarn_gather_items(void *out, const void *in, size_t width, const uint32_t *picks, size_t count);

/* Each item of `out` becomes `*item`. */
void tarn_fill_items(void *out, const void *item, size_t width, size_t count);
