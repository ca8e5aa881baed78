/* What the optimizer may know of a scan: from the log, and from the footers of a few files. */
#include "core/hash.h"
#include "parquet/sketch.h"
#include "scan/parquet/prune_files.h"
#include "stats.h"

/* Listed files are described by their footers alone; a table's only add distinct counts. */
#define LISTED_SAMPLE 32
#define TABLE_SAMPLE 4
#define DICTIONARY_SAMPLE 2        /* of those, the files that may be read for the size of a dictionary */
#define MOST_FILES_FOR_BOUNDS 5000 /* of a table: their statistics are text that must be parsed */

/* One column of one file. */
struct tarn_footer_column {
    bool has_sketch;
    tarn_bounds bounds;
    double distinct;
    tarn_sketch sketch;
};
typedef struct tarn_footer_column footer_column;

/* The bounds of no rows, which any others can be added to. */
static const tarn_bounds empty_bounds = {.has_min = true,
                                         .has_max = true,
                                         .has_null_count = true,
                                         .has_nan_count = true,
                                         .has_rows = true,
                                         .exact = true,
                                         .min.is_null = true,
                                         .max.is_null = true};

static tarn_status extend(tarn_query *q, const tarn_type *type, tarn_value *bound, const tarn_value *value,
                          int direction) {
    if (!bound->is_null && tarn_value_compare(type, value, bound) * direction <= 0) return TARN_OK;
    *bound = *value;
    if (tarn_type_storage(type) == TARN_VIEWS) TRY_ALLOC(tarn_string_keep(&bound->text, &q->arena), q->err);
    return TARN_OK;
}

static tarn_status add_bounds(tarn_query *q, const tarn_type *type, tarn_bounds *total,
                              const tarn_bounds *part) {
    total->has_rows &= part->has_rows;
    total->rows += part->rows;
    if (part->has_rows && !part->rows) return TARN_OK;
    total->has_null_count &= part->has_null_count;
    total->null_count += part->null_count;
    if (part->has_rows && part->has_null_count && part->null_count == part->rows) return TARN_OK;
    total->has_nan_count &= part->has_nan_count;
    total->nan_count += part->nan_count;
    total->has_min &= part->has_min;
    total->has_max &= part->has_max;
    total->exact &= part->exact;
    if (total->has_min && !part->min.is_null) TRY(extend(q, type, &total->min, &part->min, -1));
    if (total->has_max && !part->max.is_null) TRY(extend(q, type, &total->max, &part->max, 1));
    return TARN_OK;
}

static tarn_bounds finished(tarn_bounds bounds) {
    bounds.has_min &= !bounds.min.is_null;
    bounds.has_max &= !bounds.max.is_null;
    bounds.exact &= bounds.has_min && bounds.has_max;
    return bounds;
}

static bool are_apart(const tarn_type *type, const tarn_bounds *a, const tarn_bounds *b) {
    return a->has_min && a->has_max && b->has_min && b->has_max &&
           (tarn_value_compare(type, &a->max, &b->min) <= 0 ||
            tarn_value_compare(type, &b->max, &a->min) <= 0) &&
           tarn_value_compare(type, &a->min, &b->min) != 0;
}

/* The distinct values among `total` rows, if `rows` of them have `seen`. Clustered values grow with the rows;
 * others are taken to be drawn evenly from a fixed set, whose size is found by bisection. */
static double extrapolate(double seen, double rows, double total, bool is_clustered) {
    if (total <= rows || seen < 1) return seen;
    double linear = seen * total / rows, low = seen, high = 100 * linear;
    if (is_clustered || seen >= rows) return linear;
    for (int i = 0; i < 24; i++) {
        double size = sqrt(low * high);
        if (-size * expm1(-rows / size) < seen)
            low = size;
        else
            high = size;
    }
    return MAX(seen, -low * expm1(-total / low));
}

static void read_sketch(const tarn_parquet_reader *reader, size_t leaf, footer_column *out) {
    const tarn_parquet_property *sketches = tarn_parquet_metadata_of(reader)->is_sealed
                                                ? tarn_parquet_find_property(reader, TARN_SKETCH_KEY)
                                                : NULL;
    out->has_sketch =
        sketches && tarn_sketch_read(sketches->value, sketches->value_length, leaf, &out->sketch);
    if (out->has_sketch) out->distinct = tarn_sketch_estimate(&out->sketch);
}

static tarn_status count_distinct(tarn_query *q, const tarn_file_set *set, const tarn_known_footer *footer,
                                  size_t leaf, bool is_clustered, footer_column *out) {
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(footer->reader);
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    uint64_t seen;
    TRY(tarn_file_set_open(set, &q->env, footer->file, &file, q->err));
    TRY(tarn_parquet_chunk_distinct(footer->reader, file, 0, leaf, &seen, q->err));
    out->distinct =
        extrapolate((double)seen, (double)metadata->row_groups[0].rows, (double)metadata->rows, is_clustered);
    return TARN_OK;
}

static tarn_status describe_column(tarn_query *q, const tarn_file_set *set, const tarn_known_footer *footer,
                                   const tarn_field *wanted, bool may_read, footer_column *out) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = q->env.budget};
    const tarn_parquet_projection *projection;
    TRY(tarn_parquet_project(footer->reader, wanted, 1, set->match, &arena, &projection, q->err));
    const tarn_parquet_metadata *metadata = tarn_parquet_metadata_of(footer->reader);
    int leaf = tarn_parquet_projected_leaf(projection, 0, NULL, 0);
    if (leaf >= 0) read_sketch(footer->reader, (size_t)leaf, out);
    if (set->snapshot && out->has_sketch) { /* the log has the bounds */
        out->bounds = (tarn_bounds){.has_rows = true, .rows = metadata->rows};
        return TARN_OK;
    }

    size_t groups = metadata->row_group_count, apart = 0;
    tarn_bounds total = empty_bounds, previous = {0};
    for (size_t group = 0; group < groups; group++) {
        tarn_bounds bounds;
        TRY(tarn_parquet_column_bounds(projection, group, 0, &bounds, q->err));
        TRY(add_bounds(q, wanted->type, &total, &bounds));
        apart += are_apart(wanted->type, &previous, &bounds);
        previous = bounds;
    }
    out->bounds = finished(total);
    if (leaf < 0 || out->has_sketch || !metadata->rows || !may_read) return TARN_OK;
    return count_distinct(q, set, footer, (size_t)leaf, 2 * apart >= groups, out);
}

/* An estimate must not fail a statement that will never read the column, or that can say more of its
 * fault. */
static tarn_status unless_bad_file(tarn_status status) {
    return status == TARN_NO_MEMORY || status == TARN_CANCELLED ? status : TARN_OK;
}

static tarn_status column_of(tarn_query *q, const tarn_file_set *set, tarn_known_footer *footer,
                             int32_t field, bool may_read, const footer_column **out) {
    if (!footer->columns) NEW(footer->columns, set->stored_schema->field_count, &q->arena, q->err);
    footer_column **column = &footer->columns[field];
    if (!*column) {
        NEW(*column, 1, &q->arena, q->err);
        TRY(unless_bad_file(
            describe_column(q, set, footer, &set->stored_schema->fields[field], may_read, *column)));
    }
    *out = *column;
    return TARN_OK;
}

typedef struct {
    tarn_query *q;
    const tarn_file_set *set;
    tarn_file_numbers files;
    tarn_known_footer *sample[LISTED_SAMPLE];
    size_t sample_count;
    double rows;
} estimator;

static tarn_status take_sample(estimator *e) {
    uint32_t chosen[LISTED_SAMPLE];
    size_t count = MIN(e->files.count, e->set->snapshot ? TABLE_SAMPLE : LISTED_SAMPLE);
    for (size_t i = 0; i < count; i++) chosen[i] = e->files.items[i * e->files.count / count];
    TRY(unless_bad_file(tarn_file_set_learn_footers(e->q, e->set, (tarn_file_numbers){chosen, count})));
    for (size_t i = 0; i < count; i++) {
        tarn_known_footer *footer = tarn_file_set_known_footer(e->set, chosen[i]);
        if (footer) e->sample[e->sample_count++] = footer;
    }
    return TARN_OK;
}

/* Returns whether the count is exact. */
static bool count_rows(estimator *e) {
    double sample_rows = 0, sample_bytes = 1, unknown_bytes = 0;
    for (size_t i = 0; i < e->sample_count; i++) {
        sample_rows += (double)tarn_parquet_metadata_of(e->sample[i]->reader)->rows;
        sample_bytes += (double)tarn_file_set_size(e->set, e->sample[i]->file);
    }
    if (!e->set->snapshot && e->sample_count == e->files.count) {
        e->rows = sample_rows;
        return true;
    }
    for (size_t i = 0; i < e->files.count; i++) {
        int64_t rows =
            e->set->snapshot ? tarn_data_file_live_rows(e->set->snapshot->files[e->files.items[i]]) : -1;
        if (rows >= 0)
            e->rows += (double)rows;
        else
            unknown_bytes += (double)tarn_file_set_size(e->set, e->files.items[i]) + 1;
    }
    e->rows += unknown_bytes * MAX(sample_rows, 1) / sample_bytes;
    return !unknown_bytes;
}

/* Replaces a guess from a few footers by what ANALYZE TABLE counted, if it has. */
static tarn_status use_analysis(estimator *e, const tarn_scan_read *read, double *distinct) {
    const tarn_metadata *metadata = e->set->snapshot->metadata;
    double rows = (double)tarn_properties_integer(&metadata->properties, TARN_ANALYZED_ROWS, 0);
    if (rows <= 0) return TARN_OK;
    const char *key = tarn_arena_printf(&e->q->arena, TARN_ANALYZED_DISTINCT "%s",
                                        metadata->physical->fields[read->field].name);
    TRY_ALLOC(key, e->q->err);
    double counted = (double)tarn_properties_integer(&metadata->properties, key, 0);
    if (counted > 0) *distinct = counted > 0.8 * rows ? counted * e->rows / rows : counted;
    return TARN_OK;
}

static tarn_status estimate_stored(estimator *e, const tarn_scan_read *read, tarn_column_estimate *out) {
    tarn_bounds total = empty_bounds;
    tarn_sketch merged = {0};
    double sum = 0, most = 0, rows = 0, rows_of_most = 0;
    size_t apart = 0, sketches = 0;
    const footer_column *previous = NULL, *column;
    for (size_t i = 0; i < e->sample_count; i++, previous = column) {
        TRY(column_of(e->q, e->set, e->sample[i], read->field, i < DICTIONARY_SAMPLE, &column));
        TRY(add_bounds(e->q, read->column.type, &total, &column->bounds));
        apart += previous && are_apart(read->column.type, &previous->bounds, &column->bounds);
        sketches += column->has_sketch;
        tarn_sketch_merge(&merged, &column->sketch);
        if (column->distinct > most) most = column->distinct, rows_of_most = (double)column->bounds.rows;
        sum += column->distinct;
        rows += (double)column->bounds.rows;
    }
    if (!e->set->snapshot && e->sample_count == e->files.count) out->bounds = finished(total);
    if (sketches && sketches == e->sample_count) {
        double seen = tarn_sketch_estimate(&merged);
        out->distinct = extrapolate(seen, rows, e->rows, sketches > 1 && seen > 0.8 * sum);
    } else {
        out->distinct = extrapolate(most, rows_of_most, e->rows, apart && 2 * apart >= e->sample_count);
        if (e->set->snapshot) TRY(use_analysis(e, read, &out->distinct));
    }
    return TARN_OK;
}

static tarn_status estimate_partition(estimator *e, const tarn_vector *values, tarn_column_estimate *out) {
    tarn_bounds total = empty_bounds;
    tarn_sketch sketch = {0};
    for (size_t i = 0, last = SIZE_MAX; i < e->files.count; i++) {
        size_t partition = tarn_file_set_partition(e->set, e->files.items[i]);
        if (partition == last) continue;
        tarn_value value = tarn_vector_get(values, last = partition);
        tarn_sketch_add(&sketch, tarn_hash_row(values, partition));
        total.has_null_count &= !value.is_null;
        if (value.is_null) continue;
        TRY(extend(e->q, values->type, &total.min, &value, -1));
        TRY(extend(e->q, values->type, &total.max, &value, 1));
    }
    total.has_rows = total.exact = false; /* a file may have no rows */
    if (!tarn_type_is_floating(values->type)) out->bounds = finished(total);
    out->distinct = round(tarn_sketch_estimate(&sketch));
    return TARN_OK;
}

static bool has_stored_bounds(const tarn_file_set *set, const tarn_scan_read *read) {
    return tarn_read_is_stored(set, read) && !tarn_type_is_nested(read->column.type);
}

static tarn_status add_log_bounds(estimator *e, const tarn_plan *scan, tarn_column_estimate *columns) {
    const tarn_scan_read *reads = scan->scan.reads.items;
    SCOPED(tarn_stats_reader_freep) tarn_stats_reader *stats = NULL;
    TRY(tarn_stats_reader_new(e->set->snapshot, e->q->env.budget, &stats, e->q->err));
    for (size_t file = 0; file < e->files.count; file++) {
        for (size_t i = 0; i < scan->scan.reads.count; i++) {
            if (!has_stored_bounds(e->set, &reads[i])) continue;
            tarn_bounds bounds;
            TRY(tarn_stats_bounds(stats, e->set->snapshot->files[e->files.items[file]],
                                  (uint32_t)reads[i].field, NULL, 0, &bounds, e->q->err));
            if (!file) columns[i].bounds = empty_bounds;
            TRY(add_bounds(e->q, reads[i].column.type, &columns[i].bounds, &bounds));
            if (file + 1 == e->files.count) columns[i].bounds = finished(columns[i].bounds);
        }
    }
    return TARN_OK;
}

static void cap_distinct(const tarn_type *type, double rows, tarn_column_estimate *column) {
    const tarn_bounds *bounds = &column->bounds;
    column->distinct = MIN(column->distinct, rows);
    if (tarn_type_storage(type) <= TARN_I64 && bounds->has_min && bounds->has_max)
        column->distinct = MIN(column->distinct, (double)(bounds->max.integer - bounds->min.integer + 1));
}

tarn_status tarn_file_set_estimate(tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out) {
    estimator e = {.q = q, .set = tarn_file_set_of(scan)};
    TRY(tarn_plan_files(q, scan, &e.files));
    TRY(take_sample(&e));
    out->exact = count_rows(&e) && q->settings->pruning;
    out->rows = e.rows;
    for (size_t i = 0; i < scan->exprs.count; i++)
        out->exact &= !e.files.count || tarn_condition_is_on_partitions(scan, scan->exprs.items[i]);
    if (e.set->snapshot && e.files.count <= MOST_FILES_FOR_BOUNDS)
        TRY(add_log_bounds(&e, scan, out->columns));
    for (size_t i = 0; i < scan->scan.reads.count; i++) {
        const tarn_scan_read *read = &scan->scan.reads.items[i];
        const tarn_vector *values = tarn_partition_values(e.set, read);
        if (values) TRY(estimate_partition(&e, values, &out->columns[i]));
        if (has_stored_bounds(e.set, read)) TRY(estimate_stored(&e, read, &out->columns[i]));
        cap_distinct(read->column.type, e.rows, &out->columns[i]);
    }
    return TARN_OK;
}
