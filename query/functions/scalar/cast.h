/* The parts of CAST. Each converts `c->args[0]` to the type of `c->result`, in the mode `c->option`. */
#pragma once

#include "core/value_text.h"
#include "functions/scalar/tables.h"

MUST_USE tarn_status tarn_cast_number(tarn_call *c); /* from or to a number, but not text */
MUST_USE tarn_status tarn_cast_from_text(tarn_call *c);
MUST_USE tarn_status tarn_cast_to_text(tarn_call *c);

MUST_USE tarn_status tarn_cast_overflow(tarn_call *c, size_t row);
MUST_USE tarn_status tarn_cast_malformed(tarn_call *c, size_t row);

/* The microseconds or months in the smallest unit of an interval type. */
int64_t tarn_interval_step(const tarn_type *type);
