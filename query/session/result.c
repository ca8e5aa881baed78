/* Running plans, and handing their rows to the caller. */
#include "session/result.h"

#include "core/value_text.h"
#include "optimize/optimize.h"
#include "session/session.h"
#include "sql/parser.h"
#include "text/json_write.h"
#include "text/row_writer.h"

typedef enum { BEFORE_ROWS, AMONG_ROWS, AFTER_ROWS } result_stage;

struct tarn_result {
    tarn_destination destination;
    tarn_run *run;
    const tarn_type *schema;
    const char **type_names;
    result_stage stage;
    const tarn_batch *batch;
    uint64_t rows_before;
    tarn_buffer text;
};

const tarn_type *tarn_result_schema(const tarn_result *result) {
    return result->schema;
}

const tarn_batch *tarn_result_batch(const tarn_result *result) {
    return result->batch;
}

size_t tarn_result_columns(const tarn_result *result) {
    return result->schema->field_count;
}

size_t tarn_result_rows(const tarn_result *result) {
    return result->stage == AMONG_ROWS ? result->batch->rows : 0;
}

const char *tarn_result_name(const tarn_result *result, size_t column) {
    return result->schema->fields[column].name;
}

const char *tarn_result_type(const tarn_result *result, size_t column) {
    return result->type_names[column];
}

bool tarn_result_is_numeric(const tarn_result *result, size_t column) {
    return tarn_type_is_numeric(result->schema->fields[column].type);
}

static tarn_status lend_text(tarn_result *result, const char **text, size_t *length, tarn_error *err) {
    *length = result->text.size;
    TRY(tarn_buffer_append(&result->text, "", 1, err));
    *text = (const char *)result->text.data;
    return TARN_OK;
}

tarn_status tarn_result_text(tarn_result *result, size_t row, size_t column, const char **text,
                             size_t *length, tarn_error *err) {
    const tarn_vector *v = &result->batch->columns[column];
    *text = NULL;
    *length = result->text.size = 0;
    if (tarn_vector_is_null(v, row)) return TARN_OK;
    if (tarn_type_is_nested(v->type)) {
        TRY(tarn_json_write_row(&result->text, v, row, err));
    } else {
        tarn_value value = tarn_vector_get(v, row);
        tarn_text_style style = v->type->id == TARN_BINARY ? TARN_TEXT_EXCHANGE : TARN_TEXT_CAST;
        TRY(tarn_value_write(v->type, &value, style, result->run->query.settings->time_zone, &result->text,
                             err));
    }
    return lend_text(result, text, length, err);
}

tarn_status tarn_result_render(tarn_result *result, tarn_result_format format, const char **text,
                               size_t *length, tarn_error *err) {
    static const tarn_row_format formats[] = {[TARN_AS_CSV] = TARN_ROWS_CSV,
                                              [TARN_AS_TSV] = TARN_ROWS_TSV,
                                              [TARN_AS_JSON] = TARN_ROWS_JSON,
                                              [TARN_AS_JSON_LINES] = TARN_ROWS_JSON_LINES};
    tarn_row_writer writer = {
        .format = formats[format], .schema = result->schema, .rows = result->rows_before};
    result->text.size = 0;
    TRY(result->stage == BEFORE_ROWS  ? tarn_row_writer_begin(&writer, &result->text, err)
        : result->stage == AMONG_ROWS ? tarn_row_writer_add(&writer, result->batch, &result->text, err)
                                      : tarn_row_writer_end(&writer, &result->text, err));
    return lend_text(result, text, length, err);
}

/* The header waits for the first rows, so that a statement that fails early, or is run again, shows
 * nothing. */
static tarn_status enter_stage(tarn_result *result, result_stage stage, tarn_error *err) {
    const tarn_receiver *receiver = &result->run->request->receiver;
    if (result->stage == BEFORE_ROWS) {
        TRY(tarn_text_confirm(*result->run->text_state, err));
        result->run->cannot_rerun = true;
        if (receiver->begin) TRY(receiver->begin(receiver->context, result, err));
    }
    result->stage = stage;
    __auto_type callback = stage == AMONG_ROWS ? receiver->rows : receiver->end;
    return callback ? callback(receiver->context, result, err) : TARN_OK;
}

static tarn_status receive(void *context, const tarn_batch *batch, tarn_error *err) {
    tarn_result *result = context;
    result->batch = batch;
    if (batch->rows) TRY(enter_stage(result, AMONG_ROWS, err));
    result->rows_before += batch->rows;
    return TARN_OK;
}

static tarn_status finish(tarn_destination *destination, tarn_error *err) {
    return enter_stage((tarn_result *)destination, AFTER_ROWS, err);
}

static void release_result(void *result) {
    tarn_buffer_done(&((tarn_result *)result)->text);
}

static tarn_status open_destination(tarn_query *q, const tarn_type *schema, tarn_destination **out) {
    tarn_run *run = tarn_run_of(q);
    if (run->request->options.output_file)
        return tarn_file_destination(q, run->request->options.output_file, schema, out);
    tarn_result *result;
    NEW(result, 1, &q->arena, q->err);
    *result = (tarn_result){{receive, finish}, run, schema, .text = {.budget = q->env.budget}};
    TRY(tarn_query_own(q, release_result, result));
    NEW(result->type_names, schema->field_count, &q->arena, q->err);
    for (size_t i = 0; i < schema->field_count; i++) {
        result->text.size = 0;
        TRY(tarn_type_write(schema->fields[i].type, &result->text, q->err));
        TRY_ALLOC(result->type_names[i] =
                      tarn_arena_text(&q->arena, (char *)result->text.data, result->text.size),
                  q->err);
    }
    *out = &result->destination;
    return TARN_OK;
}

tarn_status tarn_plan_schema(tarn_query *q, const tarn_plan *plan, const tarn_type **out) {
    tarn_field *fields;
    NEW(fields, plan->columns.count, &q->arena, q->err);
    for (size_t i = 0; i < plan->columns.count; i++)
        fields[i] = (tarn_field){plan->columns.items[i].name, plan->columns.items[i].type};
    TRY_ALLOC(*out = tarn_type_nested(&q->arena, TARN_STRUCT, fields, plan->columns.count), q->err);
    return TARN_OK;
}

tarn_status tarn_find_repeated_name(tarn_query *q, const tarn_ast_names *names, const char **out) {
    tarn_name_map seen = {.ignore_case = true};
    *out = NULL;
    for (size_t i = 0; i < names->count && !*out; i++) {
        size_t *first;
        TRY_ALLOC(first = tarn_name_map_put(&seen, &q->arena, names->items[i], strlen(names->items[i]), i),
                  q->err);
        if (*first != i) *out = names->items[i];
    }
    return TARN_OK;
}

tarn_status tarn_run_plan(tarn_query *q, tarn_plan *plan, tarn_consumer consume, void *context) {
    TRY(tarn_optimize(q, &plan));
    PUSH(tarn_run_of(q)->plans, &q->arena, q->err, plan);
    TRY(tarn_execute(q, plan, consume, context));
    tarn_buffer *profile = tarn_run_of(q)->profile;
    return profile ? tarn_plan_write(q, plan, profile) : TARN_OK;
}

tarn_status tarn_give_plan(tarn_query *q, tarn_plan *plan) {
    if (tarn_run_of(q)->profile) return tarn_run_plan(q, plan, NULL, NULL);
    const tarn_type *schema;
    tarn_destination *destination;
    TRY(tarn_plan_schema(q, plan, &schema));
    TRY(open_destination(q, schema, &destination));
    TRY(tarn_run_plan(q, plan, destination->add, destination));
    return destination->finish(destination, q->err);
}

tarn_status tarn_give_batch(tarn_query *q, const tarn_type *schema, const tarn_batch *batch) {
    if (tarn_run_of(q)->profile) return TARN_OK;
    tarn_destination *destination;
    TRY(open_destination(q, schema, &destination));
    for (size_t first = 0; first < batch->rows; first += TARN_BATCH_ROWS) {
        tarn_batch slice;
        TRY(tarn_batch_slice(&q->arena, batch, first, MIN(batch->rows - first, TARN_BATCH_ROWS), &slice,
                             q->err));
        TRY(destination->add(destination, &slice, q->err));
    }
    return destination->finish(destination, q->err);
}

static void release_report(void *report) {
    tarn_rows_done(&((tarn_report *)report)->rows);
}

static tarn_status report_of(tarn_query *q, const tarn_type *schema, tarn_report **out) {
    NEW(*out, 1, &q->arena, q->err);
    **out = (tarn_report){q, schema};
    TRY(tarn_query_own(q, release_report, *out));
    return tarn_rows_init_schema(&(*out)->rows, schema, q->env.budget, q->err);
}

tarn_status tarn_report_new(tarn_query *q, const char *columns, tarn_report **out) {
    const tarn_type *schema;
    TRY(tarn_parse_schema(q, columns, &schema));
    return report_of(q, schema, out);
}

tarn_status tarn_report_add(tarn_report *report, const tarn_value *row) {
    for (size_t i = 0; i < report->rows.column_count; i++)
        TRY(tarn_column_append_value(&report->rows.columns[i], &row[i], report->q->err));
    report->rows.rows++;
    return TARN_OK;
}

tarn_status tarn_report_give(tarn_report *report) {
    tarn_batch batch = tarn_rows_batch(&report->rows);
    return tarn_give_batch(report->q, report->schema, &batch);
}

static tarn_status keep_rows(void *rows, const tarn_batch *batch, tarn_error *err) {
    return tarn_rows_append(rows, batch, NULL, batch->rows, err);
}

tarn_status tarn_collect_plan(tarn_query *q, tarn_plan *plan, tarn_batch *out) {
    const tarn_type *schema;
    tarn_report *report;
    TRY(tarn_plan_schema(q, plan, &schema));
    TRY(report_of(q, schema, &report));
    TRY(tarn_run_plan(q, plan, keep_rows, &report->rows));
    *out = tarn_rows_batch(&report->rows);
    return TARN_OK;
}
