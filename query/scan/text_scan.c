#include "scan/text_scan.h"

typedef struct {
    tarn_text_pass *pass;
    bool counts_rows;
} scan_shared;

typedef struct {
    tarn_text_reader *reader;
} scan_local;

/* Its counters and its guess are all that a scan changes. */
static tarn_text_relation *relation_of(const tarn_task *t) {
    return (tarn_text_relation *)t->plan->scan.relation;
}

static tarn_status start(tarn_task *t) {
    scan_shared *shared = t->shared;
    tarn_text_relation *relation = relation_of(t);
    size_t count = relation->input.root->children.count;
    bool *wanted;
    NEW(wanted, count, t->arena, t->err);
    for (size_t i = 0; i < t->plan->scan.reads.count; i++) {
        int32_t field = t->plan->scan.reads.items[i].field;
        if (field == TARN_SCAN_ROW_INDEX)
            return tarn_fail(t->err, TARN_UNSUPPORTED, "UNSUPPORTED_FEATURE",
                             "rows of text files have no index");
        if (field >= 0 && (size_t)field < count) wanted[field] = true;
    }
    shared->counts_rows = !atomic_exchange(&relation->scanned, true);
    ((tarn_query *)t->query)->work_total += relation->bytes;
    if (relation->input.file_count <= 1 && relation->bytes < (64 << 10)) *t->source_threads = 1;
    return tarn_text_pass_new(&relation->input, wanted, shared->counts_rows ? relation->rejects : NULL,
                              &shared->pass, t->err);
}

static tarn_status give_column(tarn_task *t, const tarn_text_rows *rows, const tarn_scan_read *read,
                               tarn_vector *out) {
    const tarn_text_relation *relation = relation_of(t);
    tarn_value value = {.integer = rows->file};
    if (read->field == TARN_SCAN_FILE_NAME) {
        const char *path = relation->input.files[rows->file].path;
        value.text = tarn_string_of(path, strlen(path));
    } else if (read->field >= (int32_t)rows->batch.column_count) {
        uint32_t place = relation->partition_places[(size_t)read->field - rows->batch.column_count];
        value = tarn_vector_get(&relation->partitions.values.columns[place], rows->file);
    } else if (read->field >= 0) {
        *out = rows->batch.columns[read->field];
        return TARN_OK;
    }
    return tarn_vector_constant(t->scratch, read->column.type, &value, out, t->err);
}

static tarn_status source(tarn_task *t, tarn_batch *out, tarn_flow *flow) {
    const scan_shared *shared = t->shared;
    scan_local *local = t->local;
    tarn_text_relation *relation = relation_of(t);
    if (!local->reader) TRY(tarn_text_reader_new(shared->pass, &local->reader, t->err));
    tarn_text_rows rows;
    TRY(tarn_text_reader_next(local->reader, &rows, t->err));
    if (rows.ended) *flow = TARN_FINISHED;
    if (rows.bytes_read) ((tarn_query *)t->query)->work_done += rows.bytes_read;
    if (rows.bad_rows && shared->counts_rows) relation->bad_rows += rows.bad_rows;
    if (rows.blank_rows && shared->counts_rows) relation->blank_rows += rows.blank_rows;
    if (!rows.batch.rows) return TARN_OK;
    *t->morsel = rows.piece;
    out->rows = rows.batch.rows;
    const tarn_scan_read *read = t->plan->scan.reads.items;
    size_t read_count = t->plan->scan.reads.count;
    for (size_t i = 0, place = 0; i < t->plan->columns.count; i++) {
        while (read[place].column.id != t->plan->columns.items[i].id) place = (place + 1) % read_count;
        TRY(give_column(t, &rows, &read[place], &out->columns[i]));
    }
    return TARN_OK;
}

static void local_done(void *local) {
    tarn_text_reader_freep(&((scan_local *)local)->reader);
}

static void shared_done(void *shared) {
    tarn_text_pass_freep(&((scan_shared *)shared)->pass);
}

const tarn_operator tarn_text_scan_operator = {.name = "Scan",
                                               .shared_size = sizeof(scan_shared),
                                               .local_size = sizeof(scan_local),
                                               .start = start,
                                               .source = source,
                                               .local_done = local_done,
                                               .shared_done = shared_done};
