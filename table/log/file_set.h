/* The files of a table, as replaying its actions leaves them (§Action Reconciliation). */
#pragma once

#include "core/column.h"
#include "core/name_map.h"
#include "log/action.h"

typedef struct tarn_time_zone tarn_time_zone;

typedef struct {
    tarn_buffer bytes;
    uint32_t plain_size; /* 0 unless compressed */
} tarn_stats_block;

/* Start with tarn_file_set_init. The struct may be moved. */
typedef struct {
    tarn_arena arena, scratch;
    tarn_buffer entries; /* of tarn_data_file *: one for each path ever added, perhaps `removed` by now */
    tarn_buffer index;   /* a hash table of the paths */
    size_t live_count, action_count;

    tarn_names spellings; /* the distinct texts of partition values */
    tarn_name_map spelling_index;
    TARN_LIST(tarn_stats_block) stats;

    bool keeps_tombstones;
    TARN_LIST(tarn_data_file *) tombstones; /* those not `removed` were added again */
    tarn_name_map tombstone_index;

    /* Made by tarn_file_set_publish. */
    tarn_buffer live; /* of tarn_data_file * */
    tarn_rows partitions;
} tarn_file_set;

void tarn_file_set_init(tarn_file_set *set, tarn_budget *budget, bool keep_tombstones);
void tarn_file_set_done(tarn_file_set *set);

/* Copies what it needs. A change file is added like any other. */
MUST_USE tarn_status tarn_file_set_apply(tarn_file_set *set, const tarn_file_action *action, tarn_error *err);

/* Adds a file whatever its path, even twice, and without the means to find or remove it. */
MUST_USE tarn_status tarn_file_set_append(tarn_file_set *set, const tarn_file_action *action,
                                          tarn_error *err);

/* The live file of that path, or NULL. */
const tarn_data_file *tarn_file_set_find(const tarn_file_set *set, const char *path);

/* Lists the live files, and gives each its bucket and its row of `partitions`. */
MUST_USE tarn_status tarn_file_set_publish(tarn_file_set *set, const tarn_metadata *metadata,
                                           const tarn_time_zone *zone, tarn_error *err);

/* The last block that one reader of statistics unpacked. Start with `{.text.budget = b}`. */
typedef struct {
    tarn_buffer text;
    uint32_t block;
} tarn_stats_cache;

static inline void tarn_stats_cache_done(tarn_stats_cache *cache) {
    tarn_buffer_done(&cache->text);
}

/* The action that adds or removes one of the set's files. With a `cache` it has the statistics, as padded
 * text that lasts until the cache is next used. */
MUST_USE tarn_status tarn_file_set_action(const tarn_file_set *set, const tarn_data_file *file,
                                          tarn_file_action_kind kind, tarn_stats_cache *cache,
                                          tarn_file_action *out, tarn_error *err);

/* The `numRecords` of a file's statistics; -1 if they have none. */
MUST_USE tarn_status tarn_stats_count_rows(tarn_budget *budget, const char *stats, size_t length,
                                           int64_t *out, tarn_error *err);
