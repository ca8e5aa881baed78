/* Temporary views. */
#pragma once

#include "commands/command.h"

/* Copies `view` into the session: to `slot` in its list, or with a NULL `slot` to the end. */
MUST_USE tarn_status tarn_keep_temporary_view(tarn_query *q, const tarn_catalog_entry *view,
                                              const tarn_catalog_entry **slot);
