/* CACHE TABLE. A cached table or view is still bound by each statement, which is cheap and tells what its
 * rows depend on; the kept rows are used only if none of that has changed. */
#pragma once

#include "plan/relation.h"
#include "session/session.h"

/* `*out` is NULL unless the table or view is cached. Fills the cache if it is empty or out of date. */
MUST_USE tarn_status tarn_cached_relation(tarn_query *q, const tarn_place *place, const tarn_relation **out);

/* While a cached query is being bound, records something that its rows depend on. */
void tarn_cache_depends_on(tarn_query *q, const void *bytes, size_t size);
MUST_USE tarn_status tarn_cache_depends_on_files(tarn_query *q, const char *path);

/* `empty` keeps the table marked as cached. Both accept an entry that is not, and NULL. */
void tarn_cache_empty(tarn_session *session, const tarn_catalog_entry *entry);
void tarn_cache_forget(tarn_session *session, const tarn_catalog_entry *entry);
void tarn_cache_forget_all(tarn_session *session);

typedef struct {
    const char *name;
    uint64_t rows, bytes, held_bytes;
} tarn_cache_usage;

bool tarn_cache_usage_at(const tarn_session *session, size_t index,
                         tarn_cache_usage *out); /* false past the last */

/* Between statements: moves all cached rows to disk. False if that freed no memory. */
bool tarn_cache_yield(tarn_session *session);
