#include "log/file_set.h"

#include <lz4.h>

#include "core/hash.h"
#include "core/value_text.h"
#include "file_name.h"
#include "log/partition.h"

/* Statistics are most of a large table's log. Past the first blocks they are kept compressed. */
#define STATS_BLOCK_BYTES ((size_t)128 << 10)
#define PLAIN_STATS_BLOCKS 384
#define NO_SPELLING UINT32_MAX

typedef struct {
    uint32_t hash, entry; /* one more than the entry's index; 0 for a free slot */
} index_slot;

static tarn_data_file **entries_of(const tarn_file_set *set) {
    return (tarn_data_file **)set->entries.data;
}

static size_t entry_count(const tarn_file_set *set) {
    return set->entries.size / sizeof(tarn_data_file *);
}

void tarn_file_set_init(tarn_file_set *set, tarn_budget *budget, bool keep_tombstones) {
    *set = (tarn_file_set){.arena.budget = budget,
                           .scratch.budget = budget,
                           .entries.budget = budget,
                           .index.budget = budget,
                           .live.budget = budget,
                           .keeps_tombstones = keep_tombstones};
}

void tarn_file_set_done(tarn_file_set *set) {
    for (size_t i = 0; i < set->stats.count; i++) tarn_buffer_done(&set->stats.items[i].bytes);
    tarn_buffer_done(&set->entries);
    tarn_buffer_done(&set->index);
    tarn_buffer_done(&set->live);
    tarn_rows_done(&set->partitions);
    tarn_arena_done(&set->scratch);
    tarn_arena_done(&set->arena);
    tarn_file_set_init(set, set->arena.budget, set->keeps_tombstones);
}

/* The slot that holds the path, or the free one where it belongs. The index must not be empty. */
static index_slot *find_slot(const tarn_file_set *set, const char *path, uint32_t *hash) {
    index_slot *slots = (index_slot *)set->index.data;
    size_t mask = set->index.size / sizeof *slots - 1;
    *hash = (uint32_t)tarn_hash_bytes(path, strlen(path));
    for (size_t i = *hash & mask;; i = (i + 1) & mask)
        if (!slots[i].entry ||
            (slots[i].hash == *hash && strcmp(entries_of(set)[slots[i].entry - 1]->path, path) == 0))
            return &slots[i];
}

static tarn_status make_room(tarn_file_set *set, tarn_error *err) {
    size_t old_count = set->index.size / sizeof(index_slot), count = MAX(64, old_count * 2);
    if (entry_count(set) * 3 < old_count * 2) return TARN_OK;
    tarn_buffer grown;
    TRY(tarn_buffer_alloc_zeroed(set->arena.budget, count * sizeof(index_slot), &grown, err));
    index_slot *old = (index_slot *)set->index.data, *slots = (index_slot *)grown.data;
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i].entry) continue;
        size_t place = old[i].hash & (count - 1);
        while (slots[place].entry) place = (place + 1) & (count - 1);
        slots[place] = old[i];
    }
    tarn_buffer_done(&set->index);
    set->index = grown;
    return TARN_OK;
}

static tarn_data_file *find_live(const tarn_file_set *set, const char *path) {
    uint32_t hash, entry = set->index.size ? find_slot(set, path, &hash)->entry : 0;
    return entry && !entries_of(set)[entry - 1]->removed ? entries_of(set)[entry - 1] : NULL;
}

const tarn_data_file *tarn_file_set_find(const tarn_file_set *set, const char *path) {
    return find_live(set, path);
}

static tarn_status intern_spelling(tarn_file_set *set, const tarn_file_action *action, uint32_t *out,
                                   tarn_error *err) {
    *out = NO_SPELLING;
    if (!action->partition_values) return TARN_OK;
    size_t *place =
        tarn_name_map_find(&set->spelling_index, action->partition_values, action->partition_length);
    if (!place) {
        const char *text;
        TRY_ALLOC(text = tarn_arena_text(&set->arena, action->partition_values, action->partition_length),
                  err);
        PUSH(set->spellings, &set->arena, err, text);
        TRY_ALLOC(place = tarn_name_map_put(&set->spelling_index, &set->arena, text, action->partition_length,
                                            set->spellings.count - 1),
                  err);
    }
    *out = (uint32_t)*place;
    return TARN_OK;
}

static tarn_status compress_block(tarn_stats_block *block, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer work = {0};
    int plain_size = (int)block->bytes.size, bound = LZ4_compressBound(plain_size);
    TRY(tarn_buffer_alloc(block->bytes.budget, (size_t)bound, &work, err));
    int size = LZ4_compress_default((const char *)block->bytes.data, (char *)work.data, plain_size, bound);
    if (size <= 0) return TARN_OK;
    tarn_buffer packed;
    TRY(tarn_buffer_alloc(work.budget, (size_t)size, &packed, err));
    memcpy(packed.data, work.data, packed.size);
    tarn_buffer_done(&block->bytes);
    *block = (tarn_stats_block){packed, (uint32_t)plain_size};
    return TARN_OK;
}

/* Every engine writes the count first, which saves parsing the rest. */
tarn_status tarn_stats_count_rows(tarn_budget *budget, const char *stats, size_t length, int64_t *out,
                                  tarn_error *err) {
    static const char lead[] = "{\"numRecords\":";
    size_t start = sizeof lead - 1, end = start;
    if (length > start && memcmp(stats, lead, start) == 0) {
        while (end < length && stats[end] != ',' && stats[end] != '}') end++;
        if (tarn_parse_integer(stats + start, end - start, out) != TARN_PARSED || *out < 0) *out = -1;
        return TARN_OK;
    }
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const tarn_json *json = NULL;
    TRY(tarn_json_parser_new(budget, &parser, err));
    if (tarn_json_parse(parser, stats, length, &json, err) == TARN_NO_MEMORY) return TARN_NO_MEMORY;
    if (!tarn_json_int64(tarn_json_get(json, "numRecords"), out) || *out < 0) *out = -1;
    return TARN_OK;
}

static tarn_status keep_stats(tarn_file_set *set, const tarn_file_action *action, tarn_data_file *file,
                              tarn_error *err) {
    tarn_stats_block *block = set->stats.count ? &set->stats.items[set->stats.count - 1] : NULL;
    if (!block || block->plain_size || block->bytes.size + action->stats_length > STATS_BLOCK_BYTES) {
        if (set->stats.count > PLAIN_STATS_BLOCKS && !block->plain_size) TRY(compress_block(block, err));
        PUSH(set->stats, &set->arena, err, (tarn_stats_block){.bytes.budget = set->arena.budget});
        block = &set->stats.items[set->stats.count - 1];
        if (set->stats.count > 1) TRY(tarn_buffer_reserve(&block->bytes, STATS_BLOCK_BYTES, err));
    }
    file->stats_block = (uint32_t)set->stats.count - 1;
    file->stats_offset = (uint32_t)block->bytes.size;
    file->stats_length = (uint32_t)action->stats_length;
    TRY(tarn_buffer_append(&block->bytes, action->stats, action->stats_length, err));
    return tarn_stats_count_rows(set->arena.budget, action->stats, action->stats_length, &file->rows, err);
}

static tarn_status keep_file(tarn_file_set *set, const tarn_file_action *action, tarn_data_file **out,
                             tarn_error *err) {
    tarn_data_file file = {.path = action->file.path,
                           .size = action->file.size,
                           .modified_millis = action->file.modified_millis,
                           .rows = -1,
                           .extras = action->file.extras,
                           .bucket = -1,
                           .removed = action->kind == TARN_REMOVE};
    TRY(tarn_data_file_keep(&set->arena, &file, err));
    TRY(intern_spelling(set, action, &file.spelling, err));
    if (action->stats && !file.removed) TRY(keep_stats(set, action, &file, err));
    TRY_ALLOC(*out = tarn_arena_copy(&set->arena, &file, 1, sizeof file), err);
    return TARN_OK;
}

static tarn_status note_tombstone(tarn_file_set *set, tarn_data_file *file, tarn_error *err) {
    const char *key;
    if (!file->removed && !set->tombstones.count) return TARN_OK;
    tarn_arena_reset(&set->scratch);
    TRY_ALLOC(key = tarn_data_file_key(file->removed ? &set->arena : &set->scratch, file), err);
    size_t *place = tarn_name_map_find(&set->tombstone_index, key, strlen(key));
    if (place) {
        *set->tombstones.items[*place] = *file;
    } else if (file->removed) {
        PUSH(set->tombstones, &set->arena, err, file);
        TRY_ALLOC(tarn_name_map_put(&set->tombstone_index, &set->arena, key, strlen(key),
                                    set->tombstones.count - 1),
                  err);
    }
    return TARN_OK;
}

/* A path is live once at most: the newest add replaces one with another deletion vector. */
static tarn_status add_file(tarn_file_set *set, tarn_data_file *file, tarn_error *err) {
    TRY(make_room(set, err));
    uint32_t hash;
    index_slot *slot = find_slot(set, file->path, &hash);
    if (slot->entry) {
        set->live_count += entries_of(set)[slot->entry - 1]->removed;
        entries_of(set)[slot->entry - 1] = file;
        return TARN_OK;
    }
    TRY(tarn_buffer_append(&set->entries, &file, sizeof file, err));
    *slot = (index_slot){hash, (uint32_t)entry_count(set)};
    set->live_count++;
    return TARN_OK;
}

tarn_status tarn_file_set_apply(tarn_file_set *set, const tarn_file_action *action, tarn_error *err) {
    set->action_count++;
    if (action->kind == TARN_REMOVE) {
        tarn_data_file *live = find_live(set, action->file.path);
        if (live && tarn_same_deletions(live, &action->file)) {
            live->removed = true;
            set->live_count--;
        }
        if (!set->keeps_tombstones) return TARN_OK;
    }
    tarn_data_file *file;
    TRY(keep_file(set, action, &file, err));
    if (set->keeps_tombstones) TRY(note_tombstone(set, file, err));
    return file->removed ? TARN_OK : add_file(set, file, err);
}

tarn_status tarn_file_set_append(tarn_file_set *set, const tarn_file_action *action, tarn_error *err) {
    tarn_data_file *file;
    TRY(keep_file(set, action, &file, err));
    TRY(tarn_buffer_append(&set->entries, &file, sizeof file, err));
    set->live_count++;
    return TARN_OK;
}

tarn_status tarn_file_set_publish(tarn_file_set *set, const tarn_metadata *metadata,
                                  const tarn_time_zone *zone, tarn_error *err) {
    SCOPED(tarn_partition_builder_done) tarn_partition_builder builder = {0};
    tarn_rows_done(&set->partitions);
    TRY(tarn_partition_builder_init(&builder, metadata, zone, set->arena.budget, &set->partitions, err));
    uint32_t *rows; /* for each spelling and for none: one more than its row, once known */
    NEW(rows, set->spellings.count + 1, &builder.arena, err);
    TRY(tarn_buffer_reserve(&set->live, set->live_count * sizeof(tarn_data_file *), err));
    tarn_data_file **live = (tarn_data_file **)set->live.data;
    for (size_t i = 0; i < entry_count(set); i++) {
        tarn_data_file *file = entries_of(set)[i];
        if (file->removed) continue;
        size_t spelling = MIN(file->spelling, set->spellings.count);
        if (!rows[spelling]) {
            const char *text = spelling < set->spellings.count ? set->spellings.items[spelling] : "{}";
            TRY_IN(tarn_partition_builder_row(&builder, text, &rows[spelling], err), err,
                   "the log's entry for %s", file->path);
            rows[spelling]++;
        }
        file->partition = rows[spelling] - 1;
        file->bucket = tarn_file_name_bucket(file->path, &metadata->bucketing);
        *live++ = file;
    }
    return TARN_OK;
}

tarn_status tarn_file_set_action(const tarn_file_set *set, const tarn_data_file *file,
                                 tarn_file_action_kind kind, tarn_stats_cache *cache, tarn_file_action *out,
                                 tarn_error *err) {
    *out = (tarn_file_action){.kind = kind, .file = *file};
    if (file->spelling != NO_SPELLING || kind == TARN_ADD) {
        out->partition_values = file->spelling == NO_SPELLING ? "{}" : set->spellings.items[file->spelling];
        out->partition_length = strlen(out->partition_values);
    }
    if (!cache || !file->stats_length) return TARN_OK;
    const tarn_stats_block *block = &set->stats.items[file->stats_block];
    if (block->plain_size && (!cache->text.size || cache->block != file->stats_block)) {
        TRY(tarn_buffer_reserve(&cache->text, block->plain_size, err));
        cache->text.size =
            (size_t)LZ4_decompress_safe((const char *)block->bytes.data, (char *)cache->text.data,
                                        (int)block->bytes.size, (int)block->plain_size);
        assert(cache->text.size == block->plain_size);
        cache->block = file->stats_block;
    }
    out->stats =
        (const char *)(block->plain_size ? cache->text.data : block->bytes.data) + file->stats_offset;
    out->stats_length = file->stats_length;
    return TARN_OK;
}
