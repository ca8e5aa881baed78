/* The operator that scans a file set. A morsel is a split. */
#include <pthread.h>

#include "deletion_vector.h"
#include "exec/operator.h"
#include "scan/parquet/predicate.h"
#include "scan/parquet/prune_files.h"
#include "scan/parquet/row_filter.h"
#include "scan/parquet/splits.h"

#define FIRST_PREFETCHES 8
#define MOST_PREFETCHES 64

typedef struct {
    uint32_t number;
    tarn_arena arena;
    tarn_file *file;
    tarn_parquet_reader *own_reader; /* NULL if planning had read the footer */
    const tarn_parquet_metadata *metadata;
    const tarn_parquet_projection *projection; /* NULL until the file is wholly open */
    tarn_deletion_vector *deletions;
} open_file;

/* A file of several parts is opened by the first thread that needs it, and closed with its last part. */
typedef struct {
    pthread_mutex_t lock;
    open_file opened;
    atomic_ullong parts_left;
} shared_file;

typedef struct {
    const tarn_file_set *set;
    tarn_splits splits;
    shared_file **shared; /* by place; NULL for a file of one part */
    atomic_ullong next_split;
    atomic_size_t prefetched; /* how many of the files */
    int32_t *stored_columns;  /* for each read, its column in a projection or -1 */
    TARN_LIST(tarn_field) wanted;
    const tarn_predicate *predicate;
} scan;

typedef struct {
    const tarn_task *task;
    tarn_parquet_cursor *cursor;
    tarn_row_filter *filter;

    bool has_split;
    uint64_t split;
    size_t place; /* where the search for the next part goes on */
    tarn_file_part part;
    open_file own, *file;  /* `file` is NULL between parts */
    uint64_t row, end_row; /* the part's rows that the cursor has not been given yet */
    bool in_row_group;
    tarn_parquet_window window;
} scanner;

static void close_file(open_file *opened) {
    tarn_deletion_vector_freep(&opened->deletions);
    tarn_parquet_freep(&opened->own_reader);
    tarn_file_closep(&opened->file);
    tarn_arena_done(&opened->arena);
    opened->projection = NULL;
}

static tarn_status open_once(const tarn_task *task, uint32_t number, open_file *opened) {
    const scan *s = task->shared;
    const tarn_env *env = &task->query->env;
    if (opened->projection) return TARN_OK;
    close_file(opened); /* another thread may have failed halfway */
    opened->number = number;
    opened->arena.budget = task->budget;
    TRY(tarn_file_set_open(s->set, env, number, &opened->file, task->err));
    const tarn_known_footer *known = tarn_file_set_known_footer(s->set, number);
    bool is_known = known && opened->file->size == tarn_file_set_size(s->set, number);
    if (!is_known) TRY(tarn_parquet_open(opened->file, task->budget, &opened->own_reader, task->err));
    const tarn_parquet_reader *reader = is_known ? known->reader : opened->own_reader;
    opened->metadata = tarn_parquet_metadata_of(reader);
    const tarn_snapshot *snapshot = s->set->snapshot;
    if (snapshot)
        TRY(tarn_deletion_vector_load(env, snapshot->path, snapshot->files[number], &opened->deletions,
                                      task->err));
    return tarn_parquet_project(reader, s->wanted.items, s->wanted.count, s->set->match, &opened->arena,
                                &opened->projection, task->err);
}

static tarn_predicate_target target_in(const tarn_task *task, tarn_arena *arena) {
    const scan *s = task->shared;
    return (tarn_predicate_target){
        .scan = task->plan, .columns = s->stored_columns, .arena = arena, .err = task->err};
}

static tarn_status choose_columns(tarn_task *task, scan *s) {
    const tarn_plan *plan = task->plan;
    NEW(s->stored_columns, plan->scan.reads.count, task->arena, task->err);
    for (size_t i = 0; i < plan->scan.reads.count; i++) {
        s->stored_columns[i] = -1;
        if (!tarn_read_is_stored(s->set, &plan->scan.reads.items[i])) continue;
        tarn_field field;
        TRY(tarn_file_set_wanted_field(s->set, &plan->scan.reads.items[i], task->arena, &field, task->err));
        s->stored_columns[i] = (int32_t)s->wanted.count;
        PUSH(s->wanted, task->arena, task->err, field);
    }
    tarn_predicate_target target = target_in(task, task->arena);
    return tarn_predicate_of_conditions(&target, &plan->exprs, &s->predicate);
}

static tarn_status start(tarn_task *task) {
    scan *s = task->shared;
    s->set = tarn_file_set_of(task->plan);
    tarn_file_numbers files;
    TRY(choose_columns(task, s));
    TRY(tarn_files_to_scan(task->query, task->plan, task->arena, &files, task->err));
    TRY(tarn_splits_plan(s->set, files, task->query->settings, task->arena, &s->splits, task->err));
    NEW(s->shared, files.count, task->arena, task->err);
    for (size_t place = 0; place < files.count; place++) {
        uint64_t parts = tarn_splits_parts_of(&s->splits, place);
        if (parts == 1) continue;
        NEW(s->shared[place], 1, task->arena, task->err);
        pthread_mutex_init(&s->shared[place]->lock, NULL);
        s->shared[place]->parts_left = parts;
    }
    *task->source_threads = MIN(task->threads, s->splits.count);
    atomic_fetch_add(&((tarn_query *)task->query)->work_total, s->splits.count * s->splits.split_bytes);
    tarn_profile_count(task->plan, "files read", files.count);
    tarn_profile_count(task->plan, "files pruned", s->set->files.count - files.count);
    return TARN_OK;
}

static void shared_done(void *state) {
    scan *s = state;
    for (size_t place = 0; s->shared && place < s->splits.files.count; place++) {
        if (!s->shared[place]) continue;
        close_file(&s->shared[place]->opened);
        pthread_mutex_destroy(&s->shared[place]->lock);
    }
}

/* ---- Columns ---- */

static tarn_status number_rows(const scanner *local, const uint32_t *picks, size_t count, tarn_vector *out,
                               tarn_error *err) {
    TRY(tarn_vector_alloc(local->task->scratch, tarn_type_of(TARN_BIGINT), count, out, err));
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)out->data)[i] = local->window.first_row + (picks ? picks[i] : i);
    return TARN_OK;
}

/* Under column mapping, the cursor's vectors bear the stored names of their fields. */
static void restore_type(tarn_vector *v, const tarn_type *type) {
    v->type = type;
    for (uint32_t i = 0; i < type->field_count; i++) restore_type(&v->children[i], type->fields[i].type);
}

static tarn_status fetch_column(void *context, size_t index, const uint32_t *picks, size_t count,
                                bool keep_codes, tarn_vector *out, tarn_error *err) {
    const scanner *local = context;
    const scan *s = local->task->shared;
    const tarn_scan_read *read = &local->task->plan->scan.reads.items[index];
    if (s->stored_columns[index] >= 0) {
        TRY((keep_codes ? tarn_parquet_cursor_read_codes : tarn_parquet_cursor_read)(
            local->cursor, (size_t)s->stored_columns[index], picks, count, out, err));
        restore_type(out, read->column.type);
        return TARN_OK;
    }
    const open_file *file = local->file;
    tarn_value value = {0};
    switch (read->field) {
    case TARN_SCAN_ROW_INDEX: return number_rows(local, picks, count, out, err);
    case TARN_SCAN_FILE_INDEX: value.integer = file->number; break;
    case TARN_SCAN_FILE_NAME: value.text = tarn_string_of(file->file->path, strlen(file->file->path)); break;
    default:
        value = tarn_vector_get(tarn_partition_values(s->set, read),
                                tarn_file_set_partition(s->set, file->number));
    }
    return tarn_vector_constant(local->task->scratch, read->column.type, &value, out, err);
}

/* ---- Moving on: to the next part, row group and window ---- */

static void report_counters(const scanner *local) {
    const tarn_parquet_counters *now = tarn_parquet_cursor_counters(local->cursor);
    const tarn_plan *plan = local->task->plan;
    tarn_profile_count(plan, "row groups read", now->row_groups_read);
    tarn_profile_count(plan, "row groups pruned", now->row_groups_pruned);
    tarn_profile_count(plan, "pages read", now->pages_read);
    tarn_profile_count(plan, "pages skipped", now->pages_skipped);
    tarn_profile_count(plan, "bytes read", now->bytes_read);
}

static void end_part(const scan *s, scanner *local) {
    shared_file *shared = s->shared[local->part.place];
    if (!shared || atomic_fetch_sub(&shared->parts_left, 1) == 1) close_file(local->file);
    local->file = NULL;
}

/* The window opens as the scan goes on, so that one which ends early has not fetched much in vain. */
static void prefetch_from(const tarn_task *task, scan *s, size_t place) {
    size_t end = MIN(place + MIN(FIRST_PREFETCHES * (place + 1), MOST_PREFETCHES), s->splits.files.count);
    for (size_t next = atomic_load(&s->prefetched); next < end;)
        if (atomic_compare_exchange_weak(&s->prefetched, &next, next + 1))
            tarn_file_set_prefetch(s->set, &task->query->env, s->splits.files.items[next++]);
}

/* Leaves `file` NULL when there are no more. */
static tarn_status start_part(tarn_task *task, scan *s, scanner *local) {
    while (!local->has_split ||
           !tarn_splits_next_part(&s->splits, local->split, &local->place, &local->part)) {
        local->split = atomic_fetch_add(&s->next_split, 1);
        local->has_split = local->split < s->splits.count;
        if (!local->has_split) return TARN_OK;
        atomic_fetch_add(&((tarn_query *)task->query)->work_done, s->splits.split_bytes);
    }
    prefetch_from(task, s, local->part.place);
    shared_file *shared = s->shared[local->part.place];
    open_file *file = shared ? &shared->opened : &local->own;
    if (shared) pthread_mutex_lock(&shared->lock);
    tarn_status status = open_once(task, s->splits.files.items[local->part.place], file);
    if (shared) pthread_mutex_unlock(&shared->lock);
    if (status) return status;
    local->file = file;
    local->row = tarn_part_first_row(file->metadata, local->part.part, local->part.parts, task->threads);
    local->end_row =
        tarn_part_first_row(file->metadata, local->part.part + 1, local->part.parts, task->threads);
    return TARN_OK;
}

static tarn_status start_row_group(tarn_task *task, const scan *s, scanner *local) {
    const open_file *file = local->file;
    size_t index = tarn_row_group_at(file->metadata, local->row);
    const tarn_parquet_row_group *group = &file->metadata->row_groups[index];
    uint64_t first = local->row;
    local->row = MIN(local->end_row, group->first_row + group->rows);
    if (file->deletions &&
        tarn_deletion_vector_count(file->deletions, first, local->row - first) == local->row - first)
        return TARN_OK;
    const tarn_predicate *predicate = s->predicate;
    tarn_predicate_target target = target_in(task, task->scratch);
    TRY(tarn_predicate_add_runtime_filters(&target, &predicate));
    TRY(tarn_parquet_cursor_start(local->cursor, file->file, file->projection, index,
                                  task->query->settings->pruning ? predicate : NULL, task->err));
    tarn_parquet_cursor_limit(local->cursor, first, local->row);
    tarn_row_filter_enter_group(local->filter, file->projection, index);
    local->in_row_group = true;
    return TARN_OK;
}

/* Leaves the window empty at the scan's end. */
static tarn_status next_window(tarn_task *task, scan *s, scanner *local) {
    for (;;) {
        if (local->in_row_group) TRY(tarn_parquet_cursor_next(local->cursor, &local->window, task->err));
        if (local->window.rows) return TARN_OK;
        local->in_row_group = false;
        if (local->row < local->end_row) {
            TRY(tarn_check_cancel(&task->query->env, task->err));
            TRY(start_row_group(task, s, local));
            continue;
        }
        if (local->file) end_part(s, local);
        TRY(start_part(task, s, local));
        if (!local->file) return TARN_OK;
    }
}

static tarn_status source(tarn_task *task, tarn_batch *out, tarn_flow *flow) {
    scanner *local = task->local;
    if (!local->task) {
        local->task = task;
        TRY(tarn_parquet_cursor_new(&task->query->env, &local->cursor, task->err));
        tarn_predicate_target target = target_in(task, task->arena);
        TRY(tarn_row_filter_new(task->query, &target, fetch_column, local, &local->filter));
    }
    TRY(next_window(task, task->shared, local));
    size_t count = local->window.rows;
    if (!count) {
        *flow = TARN_FINISHED;
        return TARN_OK;
    }
    *task->morsel = local->split;
    uint32_t *live = NULL;
    if (local->file->deletions &&
        tarn_deletion_vector_count(local->file->deletions, local->window.first_row, count)) {
        NEW_RAW(live, count, task->scratch, task->err);
        count = tarn_deletion_vector_live(local->file->deletions, local->window.first_row, count, live);
    }
    return tarn_row_filter_run(local->filter, live, count, task->scratch, out, task->err);
}

static void local_done(void *state) {
    scanner *local = state;
    if (local->cursor) report_counters(local);
    tarn_row_filter_free(local->filter);
    tarn_parquet_cursor_free(local->cursor);
    close_file(&local->own);
}

const tarn_operator tarn_parquet_scan_operator = {
    .name = "Scan",
    .shared_size = sizeof(scan),
    .local_size = sizeof(scanner),
    .start = start,
    .source = source,
    .local_done = local_done,
    .shared_done = shared_done,
};
