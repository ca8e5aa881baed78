/* Temporary views whose rows came from an Arrow stream. The catalog entry's `table_id` says which rows. */
#pragma once

#include "session/session.h"

/* NULL if the entry, which may be NULL, is of another kind. */
const tarn_relation *tarn_arrow_view_relation(const tarn_session *session, const tarn_catalog_entry *entry);

/* Between statements: frees the rows of views that were dropped or replaced. */
void tarn_arrow_views_sweep(tarn_session *session);

/* Between statements: moves all their rows to disk. False if that freed no memory. */
bool tarn_arrow_views_yield(tarn_session *session, const tarn_env *env);
