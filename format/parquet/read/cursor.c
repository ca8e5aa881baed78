#include "parquet/read/assemble.h"
#include "parquet/read/prune.h"

/* Bytes that a column reads at once. Locally they should stay in the processor's cache; an object store wants
 * few requests. */
#define LOCAL_READ_AHEAD ((size_t)256 << 10)
#define REMOTE_READ_AHEAD ((size_t)8 << 20)
#define LEAST_READ_AHEAD ((size_t)16 << 10)
#define READ_AHEAD_SHARE 256 /* of the memory limit, for all of a cursor's columns */

/* Windows of very long rows are shortened to about this size. */
#define WINDOW_BYTES ((uint64_t)8 << 20)

struct tarn_parquet_cursor {
    tarn_env env;
    const tarn_parquet_projection *projection;
    tarn_buffer leaves; /* of tarn_leaf_reader; `size` covers all that were ever initialized */
    tarn_arena arena;   /* for the row group */
    tarn_row_ranges ranges;
    size_t next_range;
    uint64_t group_first_row, window_row; /* the second within the row group */
    size_t window_rows, most_rows;
    tarn_leaf_context context;
};

static tarn_leaf_reader *leaves_of(const tarn_parquet_cursor *cursor) {
    return (tarn_leaf_reader *)cursor->leaves.data;
}

tarn_status tarn_parquet_cursor_new(const tarn_env *env, tarn_parquet_cursor **out, tarn_error *err) {
    tarn_parquet_cursor *cursor = tarn_object_alloc(env->budget, sizeof *cursor);
    TRY_ALLOC(cursor, err);
    cursor->env = *env;
    cursor->leaves.budget = cursor->arena.budget = cursor->context.scratch.arena.budget = env->budget;
    cursor->context.scratch.isa = cursor->context.source.codecs.isa = env->isa;
    *out = cursor;
    return TARN_OK;
}

void tarn_parquet_cursor_free(tarn_parquet_cursor *cursor) {
    if (!cursor) return;
    for (size_t i = 0; i < cursor->leaves.size / sizeof(tarn_leaf_reader); i++)
        tarn_leaf_done(&leaves_of(cursor)[i]);
    tarn_buffer_done(&cursor->leaves);
    tarn_arena_done(&cursor->arena);
    tarn_arena_done(&cursor->context.scratch.arena);
    tarn_codecs_done(&cursor->context.source.codecs);
    tarn_object_free(cursor);
}

const tarn_parquet_counters *tarn_parquet_cursor_counters(const tarn_parquet_cursor *cursor) {
    return &cursor->context.source.counters;
}

static tarn_status start_leaves(tarn_parquet_cursor *cursor, uint64_t rows, tarn_error *err) {
    size_t count = cursor->projection->leaves.count;
    TRY(tarn_buffer_reserve(&cursor->leaves, count * sizeof(tarn_leaf_reader), err));
    double bytes = 1;
    for (size_t i = 0; i < count; i++) {
        tarn_leaf_reader *leaf = &leaves_of(cursor)[i];
        if (i * sizeof *leaf == cursor->leaves.size) {
            tarn_leaf_init(leaf, &cursor->context, cursor->env.budget);
            cursor->leaves.size += sizeof *leaf;
        }
        TRY(tarn_leaf_start(leaf, &cursor->projection->leaves.items[i], err));
        bytes += (double)leaf->pages.chunk.uncompressed_bytes;
        if (leaf->stored->max_repetition)
            bytes += (double)leaf->pages.chunk.values * (double)tarn_type_width(leaf->stored->type);
    }
    double fitting = (double)WINDOW_BYTES * (double)rows / bytes;
    cursor->most_rows = fitting < TARN_BATCH_ROWS ? (size_t)fitting + 1 : TARN_BATCH_ROWS;
    return TARN_OK;
}

/* Columns that the last row group needed will likely be needed again: their first bytes come in one batch. */
static tarn_status read_first_bytes(tarn_parquet_cursor *cursor, tarn_error *err) {
    tarn_read *reads;
    size_t count = 0;
    NEW_RAW(reads, cursor->projection->leaves.count, &cursor->arena, err);
    for (size_t i = 0; i < cursor->projection->leaves.count; i++) {
        tarn_leaf_reader *leaf = &leaves_of(cursor)[i];
        if (leaf->was_read && !leaf->is_begun) TRY(tarn_pages_plan_read(&leaf->pages, &reads[count++], err));
        leaf->was_read = false;
    }
    tarn_file *file = cursor->context.source.file;
    return count ? file->read(file, reads, count, err) : TARN_OK;
}

static size_t choose_read_ahead(const tarn_parquet_cursor *cursor, bool is_sparse) {
    size_t share = cursor->env.budget->limit / READ_AHEAD_SHARE / MAX(cursor->projection->leaves.count, 1);
    size_t ideal = strstr(cursor->context.source.file->path, "://") ? REMOTE_READ_AHEAD : LOCAL_READ_AHEAD;
    return MAX(MIN(is_sparse ? ideal / 16 : ideal, share), LEAST_READ_AHEAD);
}

tarn_status tarn_parquet_cursor_start(tarn_parquet_cursor *cursor, tarn_file *file,
                                      const tarn_parquet_projection *projection, size_t row_group,
                                      const tarn_predicate *predicate, tarn_error *err) {
    const tarn_parquet_row_group *group = &projection->reader->metadata.row_groups[row_group];
    tarn_page_source *source = &cursor->context.source;
    source->reader = projection->reader;
    source->file = file;
    cursor->context.row_group = row_group;
    cursor->projection = projection;
    cursor->group_first_row = group->first_row;
    cursor->window_row = cursor->window_rows = cursor->next_range = 0;
    cursor->ranges = (tarn_row_ranges){0};
    tarn_arena_reset(&cursor->arena);

    tarn_row_ranges ranges = {0};
    if (group->rows && tarn_parquet_may_match(projection, row_group, predicate)) {
        source->read_ahead = choose_read_ahead(cursor, true);
        TRY(start_leaves(cursor, group->rows, err));
        TRY(tarn_prune_row_group(projection, leaves_of(cursor), group->rows, predicate, &cursor->arena,
                                 &ranges, err));
    }
    if (!ranges.count) {
        source->counters.row_groups_pruned++;
        return TARN_OK;
    }
    uint64_t wanted = 0;
    for (size_t i = 0; i < ranges.count; i++) wanted += ranges.items[i].end - ranges.items[i].first;
    source->read_ahead = choose_read_ahead(cursor, wanted < group->rows / 2);
    source->counters.row_groups_read++;
    TRY(read_first_bytes(cursor, err));
    cursor->ranges = ranges;
    return TARN_OK;
}

void tarn_parquet_cursor_limit(tarn_parquet_cursor *cursor, uint64_t first_row, uint64_t end_row) {
    assert(first_row >= cursor->group_first_row && end_row >= first_row);
    size_t kept = 0;
    for (size_t i = 0; i < cursor->ranges.count; i++) {
        tarn_row_range range = {MAX(cursor->ranges.items[i].first, first_row - cursor->group_first_row),
                                MIN(cursor->ranges.items[i].end, end_row - cursor->group_first_row)};
        if (range.first < range.end) cursor->ranges.items[kept++] = range;
    }
    cursor->ranges.count = kept;
}

tarn_status tarn_parquet_cursor_next(tarn_parquet_cursor *cursor, tarn_parquet_window *out,
                                     UNUSED tarn_error *err) {
    tarn_arena_reset(&cursor->context.scratch.arena);
    uint64_t row = cursor->window_row + cursor->window_rows;
    cursor->window_rows = 0;
    if (cursor->next_range < cursor->ranges.count && row == cursor->ranges.items[cursor->next_range].end)
        cursor->next_range++;
    if (cursor->next_range < cursor->ranges.count) {
        const tarn_row_range *range = &cursor->ranges.items[cursor->next_range];
        cursor->window_row = MAX(row, range->first);
        cursor->window_rows = MIN(range->end - cursor->window_row, cursor->most_rows);
    }
    *out = (tarn_parquet_window){cursor->group_first_row + cursor->window_row, cursor->window_rows};
    return TARN_OK;
}

/* Lists are read from the first pick to the last, and the picks taken afterwards. */
static tarn_status read_nested(tarn_parquet_cursor *cursor, const tarn_projected_node *node,
                               const uint32_t *picks, size_t count, tarn_vector *out, tarn_error *err) {
    tarn_arena *arena = &cursor->context.scratch.arena;
    bool picks_later = picks && node->has_lists;
    uint32_t first = picks_later ? picks[0] : 0;
    size_t rows = picks_later ? picks[count - 1] - first + 1 : count;
    for (uint32_t i = node->first_leaf; i < node->end_leaf; i++)
        TRY(tarn_leaf_read(&leaves_of(cursor)[i], cursor->window_row + first, picks_later ? NULL : picks,
                           rows, TARN_KEEP_NO_CODES, err));
    TRY(tarn_assemble(node, leaves_of(cursor), rows, arena, out, err));
    if (rows == count) return TARN_OK;
    uint32_t *relative;
    NEW_RAW(relative, count, arena, err);
    for (size_t i = 0; i < count; i++) relative[i] = picks[i] - first;
    return tarn_vector_gather(arena, out, relative, count, out, err);
}

static tarn_status read_column(tarn_parquet_cursor *cursor, size_t column, const uint32_t *picks,
                               size_t count, tarn_code_policy policy, tarn_vector *out, tarn_error *err) {
    assert(column < cursor->projection->column_count && cursor->window_rows);
    const tarn_projected_node *node = &cursor->projection->columns[column];
    if (!picks) count = cursor->window_rows;
    if (!node->stored || !count)
        return tarn_vector_null(&cursor->context.scratch.arena, node->type, out, err);
    if (tarn_type_is_nested(node->type)) return read_nested(cursor, node, picks, count, out, err);
    tarn_leaf_reader *leaf = &leaves_of(cursor)[node->first_leaf];
    TRY(tarn_leaf_read(leaf, cursor->window_row, picks, count, policy, err));
    *out = leaf->vector;
    return TARN_OK;
}

tarn_status tarn_parquet_cursor_read(tarn_parquet_cursor *cursor, size_t column, const uint32_t *picks,
                                     size_t count, tarn_vector *out, tarn_error *err) {
    return read_column(cursor, column, picks, count, TARN_KEEP_TEXT_CODES, out, err);
}

tarn_status tarn_parquet_cursor_read_codes(tarn_parquet_cursor *cursor, size_t column, const uint32_t *picks,
                                           size_t count, tarn_vector *out, tarn_error *err) {
    return read_column(cursor, column, picks, count, TARN_KEEP_FEW_CODES, out, err);
}

tarn_status tarn_parquet_cursor_batch(tarn_parquet_cursor *cursor, tarn_batch *out, tarn_error *err) {
    tarn_parquet_window window;
    TRY(tarn_parquet_cursor_next(cursor, &window, err));
    *out = (tarn_batch){.rows = window.rows, .column_count = cursor->projection->column_count};
    if (!window.rows) return TARN_OK;
    NEW(out->columns, out->column_count, &cursor->context.scratch.arena, err);
    for (size_t i = 0; i < out->column_count; i++)
        TRY(tarn_parquet_cursor_read(cursor, i, NULL, 0, &out->columns[i], err));
    return TARN_OK;
}

/* Without a visitor, the indexes are checked too. */
static tarn_status read_file(const tarn_env *env, tarn_file *file, const tarn_type *wanted,
                             tarn_batch_visitor visit, void *context, tarn_error *err) {
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(tarn_parquet_cursor_freep) tarn_parquet_cursor *cursor = NULL;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    TRY(tarn_parquet_open(file, env->budget, &reader, err));
    TRY(tarn_parquet_cursor_new(env, &cursor, err));
    if (!wanted) wanted = reader->metadata.schema;
    const tarn_parquet_projection *projection;
    TRY(tarn_parquet_project(reader, wanted->fields, wanted->field_count, TARN_MATCH_BY_NAME, &arena,
                             &projection, err));
    for (size_t group = 0; group < reader->metadata.row_group_count; group++) {
        TRY(tarn_parquet_cursor_start(cursor, file, projection, group, NULL, err));
        for (size_t i = 0; !visit && cursor->ranges.count && i < projection->leaves.count; i++)
            TRY(tarn_verify_indexes(&leaves_of(cursor)[i], &cursor->arena, err));
        for (;;) {
            tarn_batch batch;
            TRY(tarn_check_cancel(env, err));
            TRY(tarn_parquet_cursor_batch(cursor, &batch, err));
            if (!batch.rows) break;
            if (visit) TRY(visit(context, &batch, err));
        }
    }
    return TARN_OK;
}

tarn_status tarn_parquet_read_all(const tarn_env *env, tarn_file *file, const tarn_type *wanted,
                                  tarn_batch_visitor visit, void *context, tarn_error *err) {
    assert(visit);
    return read_file(env, file, wanted, visit, context, err);
}

tarn_status tarn_parquet_verify(const tarn_env *env, tarn_file *file, tarn_error *err) {
    uint8_t magic[4] = {0};
    TRY(read_file(env, file, NULL, NULL, NULL, err));
    TRY(file->read(file, &(tarn_read){0, sizeof magic, magic}, 1, err));
    return memcmp(magic, TARN_PARQUET_MAGIC, sizeof magic)
               ? tarn_fail_corrupt(err, "%s does not start with PAR1", file->path)
               : TARN_OK;
}
