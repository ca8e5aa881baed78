/* Freed mappings that the process keeps while a statement runs, since the first touch of a new page costs
 * more than most work on it. As many are given up as are newly mapped, so keeping them never raises the
 * peak. */
#pragma once

#include "core/base.h"

/* Each adds to, or takes from, the bytes that may be kept. At first none may. */
void tarn_spare_pages_allow(size_t bytes);
void tarn_spare_pages_disallow(size_t bytes);

/* A mapping with any contents, or NULL. */
uint8_t *tarn_spare_pages_take(size_t size);

/* Keeps a mapping or unmaps it. */
void tarn_spare_pages_give(uint8_t *data, size_t size);

/* Unmaps at least so many bytes, or all. */
void tarn_spare_pages_shed(size_t bytes);
