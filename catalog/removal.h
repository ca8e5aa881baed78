/* Removing the files of dropped tables, so that a crash leaves none for good. SPEC.md gives the steps. */
#pragma once

#include "journal.h"

/* A table or database whose files lie at or below `folder`; NULL if there is none. */
const tarn_catalog_entry *tarn_catalog_find_user(const tarn_catalog *catalog, const char *folder);

/* Before the change is committed. */
MUST_USE tarn_status tarn_catalog_mark_dropped(const tarn_catalog *catalog, const tarn_env *env,
                                               const tarn_catalog_change *change, tarn_error *err);

/* After it. */
MUST_USE tarn_status tarn_catalog_remove_dropped(tarn_catalog *catalog, const tarn_env *env,
                                                 const tarn_catalog_change *change, tarn_error *err);
