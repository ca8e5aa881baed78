/* Hands out the input piece by piece. Threads share a large file, taking turns to read its next chunk, which
 * is quick beside parsing it. A thread keeps a small or packed file to itself, so that several open and
 * unpack at once. */
#include <pthread.h>
#include <stdlib.h>

#include "core/pool.h"
#include "text/rejects.h"

#define SMALL_FILE_BYTES ((uint64_t)1 << 20)
#define MAX_BATCH_CELLS ((size_t)1 << 20) /* short rows may still have thousands of null columns */
#define SAMPLED_FILES 16
#define SAMPLE_BYTES ((uint64_t)1 << 20) /* of the first file; the others give one chunk */

struct tarn_text_pass {
    tarn_text_input *input;
    const bool *wanted;
    bool samples, checks_guess;
    pthread_mutex_t lock; /* guards all that follows */
    tarn_output *rejects;
    tarn_text_splitter shared;
    size_t next_file, busy_readers;
    uint64_t next_piece;
    bool failed, completed;
    atomic_bool left_some_out;
};

tarn_status tarn_text_pass_new(tarn_text_input *input, const bool *wanted, const char *rejects,
                               tarn_text_pass **out, tarn_error *err) {
    SCOPED(tarn_text_pass_freep) tarn_text_pass *pass = NULL;
    TRY_ALLOC(pass = tarn_object_alloc(input->env->budget, sizeof *pass), err);
    *pass = (tarn_text_pass){.input = input,
                             .wanted = wanted,
                             .checks_guess = wanted && input->guess == TARN_TYPES_GUESSED,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    if (rejects) TRY(tarn_rejects_create(input->env, rejects, &pass->rejects, err));
    *out = TAKE(pass);
    return TARN_OK;
}

void tarn_text_pass_freep(tarn_text_pass **pass) {
    if (!*pass) return;
    tarn_output_closep(&(*pass)->rejects);
    tarn_text_splitter_close(&(*pass)->shared);
    pthread_mutex_destroy(&(*pass)->lock);
    tarn_object_free(TAKE(*pass));
}

/* Columns that nobody wants are still converted if that checks a guess, or decides which rows are good. */
static bool must_convert(const tarn_text_pass *pass, size_t column) {
    const tarn_cell_format *format = &pass->input->root->children.items[column]->format;
    bool takes_anything = format->type->id == TARN_STRING && !format->unknown;
    return pass->wanted[column] || (!takes_anything && (pass->checks_guess || pass->input->keeps_going));
}

tarn_status tarn_text_reader_new(tarn_text_pass *pass, tarn_text_reader **out, tarn_error *err) {
    tarn_budget *budget = pass->input->env->budget;
    size_t columns = pass->wanted ? pass->input->root->children.count : 0;
    tarn_text_reader *r = tarn_object_alloc(budget, sizeof *r + columns * sizeof(bool));
    TRY_ALLOC(r, err);
    bool *wanted = (bool *)(r + 1);
    for (size_t i = 0; i < columns; i++) wanted[i] = must_convert(pass, i);
    *r = (tarn_text_reader){.pass = pass,
                            .input = pass->input,
                            .wanted = wanted,
                            .err = err,
                            .chunk.buffer.budget = budget,
                            .chunk_arena.budget = budget,
                            .batch_arena.budget = budget,
                            .records.budget = budget,
                            .tokens = tarn_csv_tokens_new(budget)};
    r->cells = tarn_cell_reader_new(&pass->input->options, &r->batch_arena);
    *out = r;
    return TARN_OK;
}

void tarn_text_reader_freep(tarn_text_reader **reader) {
    tarn_text_reader *r = TAKE(*reader);
    if (!r) return;
    tarn_text_splitter_close(&r->splitter);
    tarn_buffer_done(&r->chunk.buffer);
    tarn_arena_done(&r->chunk_arena);
    tarn_arena_done(&r->batch_arena);
    tarn_cell_reader_done(&r->cells);
    tarn_buffer_done(&r->records);
    tarn_csv_tokens_done(&r->tokens);
    tarn_json_parser_freep(&r->json);
    tarn_rows_done(&r->json_rows);
    tarn_object_free(r);
}

/* ---- Bad rows ---- */

tarn_status tarn_text_reader_reject(tarn_text_reader *r, tarn_bad_row row) {
    TRY_ALLOC(row.reason, r->err);
    if (!row.error_class) row.error_class = "MALFORMED_RECORD_IN_PARSING";
    PUSH(r->bad_rows, &r->chunk_arena, r->err, row);
    return TARN_OK;
}

tarn_status tarn_text_reader_reject_encoding(tarn_text_reader *r, uint32_t start, uint32_t end) {
    const char *text = r->chunk.text;
    size_t from = start + tarn_utf8_valid_prefix(text + start, end - start);
    for (size_t context = 0; context < 20 && from > start && (uint8_t)text[from - 1] < 0x80; context++)
        from--;
    const char *reason =
        tarn_arena_printf(&r->chunk_arena, "the text '%s' is not UTF-8: " TARN_ENCODING_ADVICE,
                          tarn_excerpt_of(text + from, MIN(end - from, 40)).text);
    return tarn_text_reader_reject(r, (tarn_bad_row){start, end, NULL, "MALFORMED_CHARACTER_CODING", reason});
}

tarn_status tarn_text_contradict(tarn_text_input *input, tarn_error *err) {
    if (tarn_text_settle_guess(input, TARN_TYPES_WRONG) == TARN_TYPES_KNOWN) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "TYPE_GUESS_FAILED",
                     "a value does not fit the types guessed from the start of %s", input->files[0].path);
}

static int compare_bad_rows(const void *left, const void *right) {
    const tarn_bad_row *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static tarn_status fail_on_row(const tarn_text_reader *r, const tarn_bad_row *row) {
    uint64_t line;
    TRY(tarn_text_line_at(r->input, r->chunk.file, r->chunk.offset + row->start, &line, r->err));
    tarn_error_set(r->err, row->error_class, "%s; in ", row->reason);
    if (row->column) tarn_error_append(r->err, "column `%s`, ", row->column);
    tarn_error_append(r->err, "line %" PRIu64 " of %s", line, tarn_text_reader_file(r)->path);
    /* The row is bad whatever the types, so there is no need to read on and confirm them. */
    tarn_text_settle_guess(r->input, TARN_TYPES_KNOWN);
    return TARN_INVALID;
}

static tarn_status settle_bad_rows(tarn_text_reader *r) {
    tarn_text_pass *pass = r->pass;
    if (!r->bad_rows.count) return TARN_OK;
    qsort(r->bad_rows.items, r->bad_rows.count, sizeof *r->bad_rows.items, compare_bad_rows);
    if (!r->input->keeps_going) return fail_on_row(r, &r->bad_rows.items[0]);
    if (!pass->rejects) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer lines = {.budget = r->input->env->budget};
    TRY(tarn_rejects_format(r, pass->rejects->path, &lines, r->err));
    pthread_mutex_lock(&pass->lock);
    tarn_status status = pass->rejects->write(pass->rejects, lines.data, lines.size, r->err);
    pthread_mutex_unlock(&pass->lock);
    return status;
}

/* ---- Pieces ---- */

static bool passes_over(tarn_text_pass *pass, size_t file) {
    const tarn_text_input *input = pass->input;
    if (input->files[file].layout.is_empty) return true;
    bool left_out =
        pass->samples && file % (input->file_count / SAMPLED_FILES + 1) && file + 1 < input->file_count;
    if (left_out) pass->left_some_out = true;
    return left_out;
}

static tarn_status open_file(tarn_text_reader *r, size_t file, tarn_text_splitter *splitter) {
    TRY(tarn_text_splitter_open(splitter, r->input, file, r->err));
    splitter->counts_lines = r->pass->rejects != NULL;
    return TARN_OK;
}

static tarn_status complete(tarn_text_pass *pass, tarn_error *err) {
    pass->completed = true;
    if (pass->checks_guess) tarn_text_settle_guess(pass->input, TARN_TYPES_KNOWN);
    return pass->rejects ? pass->rejects->finish(pass->rejects, err) : TARN_OK;
}

/* Under the lock: reads the next shared chunk, or sets `*own_file`, or leaves the reader without a piece. */
static tarn_status take_piece(tarn_text_reader *r, size_t *own_file) {
    tarn_text_pass *pass = r->pass;
    const tarn_text_input *input = r->input;
    pass->busy_readers -= r->has_piece;
    r->has_piece = false;
    if (pass->failed) return TARN_OK;
    if (!pass->shared.stream) {
        while (pass->next_file < input->file_count && passes_over(pass, pass->next_file)) pass->next_file++;
        if (pass->next_file == input->file_count)
            return pass->busy_readers || pass->completed ? TARN_OK : complete(pass, r->err);
        const tarn_text_file *file = &input->files[pass->next_file++];
        bool alone =
            file->layout.is_packed ? pass->next_file < input->file_count : file->size <= SMALL_FILE_BYTES;
        if (alone || pass->samples)
            *own_file = pass->next_file - 1;
        else
            TRY(open_file(r, pass->next_file - 1, &pass->shared));
    }
    if (pass->shared.stream) TRY(tarn_text_splitter_next(&pass->shared, &r->chunk, r->err));
    r->piece = pass->next_piece++;
    r->has_piece = true;
    pass->busy_readers++;
    return TARN_OK;
}

/* Afterwards the reader has no piece if none was left. */
static tarn_status next_chunk(tarn_text_reader *r) {
    tarn_text_pass *pass = r->pass;
    TRY(tarn_check_cancel(r->input->env, r->err));
    if (!r->splitter.stream) {
        size_t own_file = SIZE_MAX;
        pthread_mutex_lock(&pass->lock);
        tarn_status status = take_piece(r, &own_file);
        pass->failed |= status != TARN_OK;
        pthread_mutex_unlock(&pass->lock);
        if (status || !r->has_piece) return status;
        if (own_file != SIZE_MAX) TRY(open_file(r, own_file, &r->splitter));
    }
    if (r->splitter.stream) TRY(tarn_text_splitter_next(&r->splitter, &r->chunk, r->err));
    tarn_arena_reset(&r->chunk_arena);
    memset(&r->bad_rows, 0, sizeof r->bad_rows);
    r->records.size = r->record_count = r->next_record = 0;
    return tarn_text_parser_of(r->input)->split(r);
}

/* ---- Rows ---- */

static tarn_status drop_bad_rows(tarn_text_reader *r, const uint8_t *is_bad, tarn_batch *batch) {
    uint32_t picks[TARN_BATCH_ROWS];
    size_t count = 0;
    for (uint32_t row = 0; row < batch->rows; row++)
        if (!is_bad[row]) picks[count++] = row;
    for (size_t i = 0; i < batch->column_count; i++)
        if (batch->columns[i].type)
            TRY(tarn_vector_select(&r->batch_arena, &batch->columns[i], picks, count, &batch->columns[i],
                                   r->err));
    batch->rows = count;
    return TARN_OK;
}

static tarn_status convert_batch(tarn_text_reader *r, tarn_batch *out) {
    size_t most = MIN(MAX_BATCH_CELLS / r->input->root->children.count, TARN_BATCH_ROWS);
    size_t left = r->record_count - r->next_record, batches = (left - 1) / most + 1;
    size_t count = (left - 1) / batches + 1, bad_before = r->bad_rows.count;
    uint8_t is_bad[TARN_BATCH_ROWS] = {0};
    tarn_arena_reset(&r->batch_arena);
    *out = (tarn_batch){count, r->input->root->children.count};
    NEW(out->columns, out->column_count + 1, &r->batch_arena, r->err);
    TRY(tarn_text_parser_of(r->input)->convert(r, count, out->columns, is_bad));
    r->next_record += count;
    if (r->bad_rows.count && !r->input->keeps_going)
        out->rows = 0; /* the first is reported at the chunk's end */
    return out->rows && r->bad_rows.count > bad_before ? drop_bad_rows(r, is_bad, out) : TARN_OK;
}

tarn_status tarn_text_reader_next(tarn_text_reader *r, tarn_text_rows *out, tarn_error *err) {
    *out = (tarn_text_rows){0};
    r->err = err;
    if (r->next_record == r->record_count) {
        r->blank_rows = 0;
        TRY(next_chunk(r));
        out->ended = !r->has_piece;
        if (out->ended) return TARN_OK;
        out->bytes_read = r->chunk.stored_bytes;
        out->blank_rows = r->blank_rows;
    }
    out->file = r->chunk.file;
    out->piece = r->piece;
    if (r->next_record < r->record_count) TRY(convert_batch(r, &out->batch));
    if (r->next_record < r->record_count) return TARN_OK;
    out->bad_rows = r->bad_rows.count;
    return settle_bad_rows(r);
}

/* ---- Evidence ---- */

static tarn_status merge_locked(tarn_text_pass *pass, tarn_arena *arena, tarn_text_field *into,
                                const tarn_text_field *from, tarn_error *err) {
    pthread_mutex_lock(&pass->lock);
    tarn_status status = tarn_text_field_merge(arena, into, from, err);
    pthread_mutex_unlock(&pass->lock);
    return status;
}

typedef struct {
    tarn_text_pass *pass;
    const tarn_text_field *start; /* without evidence */
    tarn_text_field *result;
    tarn_arena *arena;
} observation;

static tarn_status observe_pieces(const observation *o, tarn_error *err) {
    tarn_text_pass *pass = o->pass;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = pass->input->env->budget};
    SCOPED(tarn_text_reader_freep) tarn_text_reader *r = NULL;
    tarn_text_field *root;
    TRY(tarn_text_reader_new(pass, &r, err));
    TRY(tarn_text_field_copy(&arena, o->start, &root, err));
    for (;;) {
        TRY(next_chunk(r));
        if (!r->has_piece) return merge_locked(pass, o->arena, o->result, root, err);
        TRY(tarn_text_parser_of(r->input)->observe(r, root, &arena));
        tarn_arena_reset(&r->batch_arena);
        /* The scan will come to a CSV sample's bad rows, and knows of bad values above them too. */
        if (!pass->samples || pass->input->options.format == TARN_TEXT_JSON) TRY(settle_bad_rows(r));
        if (pass->samples && r->splitter.stream && (r->piece || r->splitter.offset >= SAMPLE_BYTES)) {
            tarn_text_splitter_close(&r->splitter);
            pass->left_some_out = true;
        }
    }
}

static tarn_status observe_job(void *context, UNUSED size_t index, tarn_error *err) {
    const observation *o = context;
    tarn_status status = observe_pieces(o, err);
    pthread_mutex_lock(&o->pass->lock);
    o->pass->failed |= status != TARN_OK;
    pthread_mutex_unlock(&o->pass->lock);
    return status;
}

tarn_status tarn_text_observe(tarn_text_input *input, bool samples, tarn_arena *arena, tarn_text_field **out,
                              bool *complete_out, tarn_error *err) {
    SCOPED(tarn_text_pass_freep) tarn_text_pass *pass = NULL;
    TRY(tarn_text_pass_new(input, NULL, NULL, &pass, err));
    TRY(tarn_text_field_copy(arena, input->known_fields, out, err));
    pass->samples = samples;
    bool one_piece = input->file_count == 1 && (samples || input->files[0].size <= SMALL_FILE_BYTES);
    observation o = {pass, input->known_fields, *out, arena};
    TRY(tarn_pool_run(input->env->pool, one_piece ? 1 : tarn_pool_threads(input->env->pool), observe_job, &o,
                      err));
    *complete_out = !pass->left_some_out;
    return TARN_OK;
}
