/* The functions of the kind TARN_WINDOW, which the window operator computes itself. */
#pragma once

#include "plan/expr.h"

/* A resolved call's variant. ntile's argument is a constant INT, and so is the second of the last three. lag
 * and lead may have a third, the default, of the call's type. */
typedef enum {
    TARN_ROW_NUMBER,
    TARN_RANK,
    TARN_DENSE_RANK,
    TARN_PERCENT_RANK,
    TARN_CUME_DIST,
    TARN_NTILE,
    TARN_LAG,
    TARN_LEAD,
    TARN_NTH_VALUE,
} tarn_window_function;
