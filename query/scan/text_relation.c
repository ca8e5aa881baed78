#include <strings.h>
#include <sys/stat.h>

#include "scan/text_scan.h"

#define USUAL_PACKING_RATIO 5

/* ---- Formats ---- */

static bool find_format(const char *word, size_t length, bool is_ending, tarn_text_format *out) {
    static const struct {
        const char *word;
        tarn_text_format format;
        bool only_ending;
    } words[] = {{"csv", TARN_TEXT_CSV},       {"tsv", TARN_TEXT_CSV},       {"json", TARN_TEXT_JSON},
                 {"jsonl", TARN_TEXT_JSON},    {"ndjson", TARN_TEXT_JSON},   {"text", TARN_TEXT_LINES},
                 {"txt", TARN_TEXT_CSV, true}, {"tab", TARN_TEXT_CSV, true}, {"psv", TARN_TEXT_CSV, true},
                 {"tbl", TARN_TEXT_CSV, true}, {"dat", TARN_TEXT_CSV, true}, {"log", TARN_TEXT_LINES, true}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i].word) != length || strncasecmp(words[i].word, word, length) != 0) continue;
        *out = words[i].format;
        return is_ending || !words[i].only_ending;
    }
    return false;
}

bool tarn_text_format_of_name(const char *name, tarn_text_format *out) {
    return find_format(name, strlen(name), false, out);
}

bool tarn_text_format_of_path(const char *path, tarn_text_format *out) {
    const char *dot = strrchr(path, '.'), *end = strchr(path, 0);
    if (dot && (!strcasecmp(dot, ".gz") || !strcasecmp(dot, ".zst") || !strcasecmp(dot, ".zstd"))) {
        end = dot;
        dot = memrchr(path, '.', (size_t)(end - path));
    }
    return dot && find_format(dot + 1, (size_t)(end - dot - 1), true, out);
}

/* ---- Guesses ---- */

tarn_status tarn_text_state_new(tarn_budget *budget, tarn_text_state **out, tarn_error *err) {
    TRY_ALLOC(*out = tarn_object_alloc(budget, sizeof **out), err);
    (*out)->budget = budget;
    return TARN_OK;
}

void tarn_text_state_free(tarn_text_state *state) {
    if (state) tarn_text_close_pipes(state);
    tarn_object_free(state);
}

static void release_state(void *state) {
    tarn_text_state_free(state);
}

/* Relations are released in the reverse of their opening, so this one is the first in the list. */
static void leave_state(void *object) {
    tarn_text_relation *relation = object;
    relation->state->guess_failed |= relation->input.guess == TARN_TYPES_WRONG;
    relation->state->relations = relation->next;
}

tarn_status tarn_text_confirm(tarn_text_state *state, tarn_error *err) {
    for (tarn_text_relation *relation = state ? state->relations : NULL; relation; relation = relation->next)
        TRY(tarn_text_input_confirm(&relation->input, err));
    return TARN_OK;
}

bool tarn_text_guess_failed(tarn_text_state *state) {
    if (!state || state->guessing_ended) return false;
    for (tarn_text_relation *relation = state->relations; relation; relation = relation->next)
        state->guess_failed |= relation->input.guess == TARN_TYPES_WRONG;
    state->guessing_ended = state->guess_failed;
    return state->guess_failed;
}

/* ---- Opening ---- */

static tarn_status estimate(UNUSED tarn_query *q, const tarn_plan *scan, tarn_scan_estimate *out) {
    const tarn_text_input *input = &((const tarn_text_relation *)scan->scan.relation)->input;
    out->rows = 0;
    for (size_t i = 0; i < input->file_count; i++) {
        const tarn_text_file *file = &input->files[i];
        out->rows += (double)file->size * (file->layout.is_packed ? USUAL_PACKING_RATIO : 1) /
                     (double)MAX(file->layout.record_bytes, 1);
    }
    return TARN_OK;
}

static tarn_status explain(tarn_query *q, const tarn_plan *scan, tarn_buffer *out) {
    const tarn_text_relation *relation = (const tarn_text_relation *)scan->scan.relation;
    return tarn_buffer_printf(out, q->err, " files=%zu bytes=%" PRIu64, relation->input.file_count,
                              relation->bytes);
}

static bool is_same_file(const char *a, const char *b) {
    struct stat x, y;
    return strcmp(a, b) == 0 ||
           (!stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

static tarn_status find_files(tarn_query *q, const tarn_text_request *request, tarn_text_relation *relation,
                              tarn_file_list *listed) {
    TARN_LIST(tarn_text_file) files = {0};
    for (size_t i = 0; i < request->path_count; i++) {
        tarn_file *pipe;
        TRY(tarn_text_open_pipe(q, relation->state, request->paths[i], &pipe));
        if (pipe)
            PUSH(*listed, &q->arena, q->err,
                 (tarn_listed_file){pipe->path, pipe->size, .root_length = strlen(pipe->path)});
        else
            TRY(tarn_list_files(q, request->paths[i], listed));
        while (files.count < listed->count) {
            const tarn_listed_file *file = &listed->items[files.count];
            if (request->rejects && is_same_file(request->rejects, file->path))
                return tarn_fail(q->err, TARN_INVALID, "INVALID_OPTIONS",
                                 "the file for rejected rows, %s, is itself among the input", file->path);
            relation->bytes += file->size;
            PUSH(files, &q->arena, q->err, (tarn_text_file){file->path, file->size, pipe});
        }
    }
    relation->input.files = files.items;
    relation->input.file_count = files.count;
    return TARN_OK;
}

/* Columns that come from folders are not looked for in the files. */
static tarn_status without_partitions(tarn_query *q, const tarn_type *columns, const tarn_type *partitions,
                                      const tarn_type **out) {
    *out = columns;
    if (!columns || !partitions->field_count) return TARN_OK;
    TARN_LIST(tarn_field) fields = {0};
    for (size_t i = 0; i < columns->field_count; i++)
        if (tarn_type_find_field(partitions, columns->fields[i].name) < 0)
            PUSH(fields, &q->arena, q->err, columns->fields[i]);
    TRY_ALLOC(*out = tarn_type_nested(&q->arena, TARN_STRUCT, fields.items, fields.count), q->err);
    return TARN_OK;
}

/* A folder's column that the files hold too is taken from the files. */
static tarn_status build_schema(tarn_query *q, tarn_text_relation *relation) {
    const tarn_type *stored = relation->input.root->format.type, *folders = relation->partitions.schema;
    size_t count = stored->field_count;
    tarn_field *fields;
    NEW(fields, count + folders->field_count, &q->arena, q->err);
    NEW(relation->partition_places, folders->field_count + 1, &q->arena, q->err);
    memcpy(fields, stored->fields, count * sizeof *fields);
    for (uint32_t i = 0; i < folders->field_count; i++) {
        if (tarn_type_find_field(stored, folders->fields[i].name) >= 0) continue;
        relation->partition_places[count - stored->field_count] = i;
        fields[count++] = folders->fields[i];
    }
    TRY_ALLOC(relation->relation.schema = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count), q->err);
    return TARN_OK;
}

static tarn_status join_state(tarn_query *q, tarn_text_state *state, tarn_text_relation *relation) {
    if (!state) {
        TRY(tarn_text_state_new(q->env.budget, &state, q->err));
        TRY(tarn_query_own(q, release_state, state));
        state->guessing_ended = true;
    }
    relation->state = state;
    relation->next = state->relations;
    state->relations = relation;
    return tarn_query_own(q, leave_state, relation);
}

tarn_status tarn_text_relation_open(tarn_query *q, const tarn_text_request *request,
                                    const tarn_relation **out) {
    tarn_text_relation *relation;
    NEW(relation, 1, &q->arena, q->err);
    tarn_text_input *input = &relation->input;
    input->env = &q->env;
    input->options = tarn_text_options_default(request->format, request->detect, q->settings->time_zone);
    for (size_t i = 0; i < request->option_count; i++)
        TRY(tarn_text_options_set(&input->options, request->options[i], &q->arena, q->err));
    input->keeps_going = request->rejects || input->options.drop_bad_rows;
    relation->rejects = request->rejects;
    relation->relation = (tarn_relation){.name = request->path_count ? request->paths[0] : "text",
                                         .scan = &tarn_text_scan_operator,
                                         .has_files = true,
                                         .estimate = estimate,
                                         .explain = explain};
    tarn_file_list listed = {0};
    TRY(join_state(q, request->state, relation));
    TRY(find_files(q, request, relation, &listed));
    TRY(tarn_discover_partitions(q, &listed, request->schema ? request->schema : request->target,
                                 &relation->partitions));
    if (request->needs_all_keys) input->options.only_keys = request->schema;
    TRY(without_partitions(q, request->schema, relation->partitions.schema, &input->schema));
    TRY(without_partitions(q, request->schema ? NULL : request->target, relation->partitions.schema,
                           &input->target));
    TRY(tarn_text_input_open(input, !relation->state->guessing_ended, &q->arena, q->err));
    TRY(build_schema(q, relation));
    *out = &relation->relation;
    return TARN_OK;
}

tarn_status tarn_text_summarize(tarn_query *q, const tarn_relation *opened, tarn_text_summary *out) {
    const tarn_text_relation *relation = (const tarn_text_relation *)opened;
    SCOPED(tarn_buffer_done) tarn_buffer line = {.budget = q->env.budget};
    TRY(tarn_text_input_describe(&relation->input, &line, q->err));
    *out = (tarn_text_summary){tarn_arena_text(&q->arena, (const char *)line.data, line.size),
                               relation->input.file_count, relation->bytes, relation->bad_rows,
                               relation->blank_rows};
    TRY_ALLOC(out->decisions, q->err);
    return TARN_OK;
}
