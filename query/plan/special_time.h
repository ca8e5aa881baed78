/* The words that Spark takes for a date or timestamp where they are constants, such as `today`. */
#pragma once

#include "core/vector.h"
#include "plan/query.h"

/* False if `text` is no such word, or `id` is not a date or a timestamp. */
bool tarn_parse_special_time(const tarn_query *q, tarn_type_id id, const char *text, size_t length,
                             tarn_value *out);
