#include "core/pool.h"
#include "text/parser.h"

#define FILES_AT_ONCE 64

typedef struct {
    tarn_text_input *input;
    size_t first;
    tarn_arena arenas[FILES_AT_ONCE];
} layout_search;

static void layout_search_done(layout_search *search) {
    for (size_t i = 0; i < FILES_AT_ONCE; i++) tarn_arena_done(&search->arenas[i]);
}

static tarn_status find_layout_job(void *context, size_t index, tarn_error *err) {
    layout_search *search = context;
    size_t file = search->first + index;
    TRY(tarn_check_cancel(search->input->env, err));
    return tarn_text_find_layout(search->input, file, &search->arenas[index],
                                 &search->input->files[file].layout, err);
}

/* A given schema goes by position, unless the header has just its names. */
static tarn_status place_by_schema(const tarn_text_input *input, const tarn_text_file *file, uint32_t *places,
                                   tarn_error *err) {
    const tarn_text_layout *layout = &file->layout;
    bool has_names = layout->has_header && input->options.detect;
    const char *moved = NULL, *unknown = NULL;
    for (uint32_t i = 0; i < layout->width; i++) {
        places[i] = i;
        if (!has_names) continue;
        const char *name = layout->names[i];
        const size_t *place = tarn_name_map_find(&input->known_fields->places, name, strlen(name));
        if (!place) unknown = name;
        if (place && *place != i) {
            moved = name;
            places[i] = (uint32_t)*place;
        }
    }
    if (!moved || !unknown) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "INVALID_SCHEMA",
                     "the schema fits the header of %s neither by name, as it lacks `%s`, nor by position, "
                     "as it has `%s` elsewhere",
                     file->path, tarn_excerpt_of(unknown, strlen(unknown)).text,
                     tarn_excerpt_of(moved, strlen(moved)).text);
}

/* A file without a header has the columns of the table, or else of the files before it. */
static const char *column_name(const tarn_text_input *input, const tarn_text_layout *layout, size_t i,
                               tarn_arena *arena) {
    if (layout->has_header) return layout->names[i];
    if (input->options.format == TARN_TEXT_LINES) return "value";
    if (input->target && i < input->target->field_count) return input->target->fields[i].name;
    if (!input->target && i < input->known_fields->children.count)
        return input->known_fields->children.items[i]->name;
    return tarn_arena_printf(arena, "_c%zu", i);
}

static tarn_status place_columns(tarn_text_input *input, size_t index, tarn_arena *scratch, tarn_arena *arena,
                                 tarn_error *err) {
    tarn_text_file *file = &input->files[index];
    size_t width = file->layout.width;
    uint32_t *places;
    NEW(places, width + 1, scratch, err);
    if (input->schema) TRY(place_by_schema(input, file, places, err));
    for (size_t i = 0, place; !input->schema && i < width; i++) {
        const char *name = column_name(input, &file->layout, i, scratch);
        TRY_ALLOC(name, err);
        TRY(tarn_text_field_child(arena, input->known_fields, input->target, name, strlen(name), &place,
                                  err));
        tarn_text_field *field = input->known_fields->children.items[place];
        if (!field->given && !input->options.infer_types) field->given = tarn_type_of(TARN_STRING);
        places[i] = (uint32_t)place;
    }
    file->layout.names = NULL;
    if (index && file[-1].layout.width == width &&
        memcmp(file[-1].places, places, width * sizeof *places) == 0)
        file->places = file[-1].places;
    else
        TRY_ALLOC(file->places = tarn_arena_copy(arena, places, width + 1, sizeof *places), err);
    return TARN_OK;
}

static tarn_status find_layouts(tarn_text_input *input, tarn_arena *arena, tarn_error *err) {
    SCOPED(layout_search_done) layout_search search = {.input = input};
    for (size_t i = 0; i < FILES_AT_ONCE; i++) search.arenas[i].budget = arena->budget;
    for (; search.first < input->file_count; search.first += FILES_AT_ONCE) {
        size_t count = MIN(input->file_count - search.first, FILES_AT_ONCE);
        TRY(tarn_pool_run(input->env->pool, count, find_layout_job, &search, err));
        for (size_t i = 0; i < count; i++) {
            if (input->options.format != TARN_TEXT_JSON)
                TRY(place_columns(input, search.first + i, &search.arenas[i], arena, err));
            tarn_arena_reset(&search.arenas[i]);
        }
    }
    return TARN_OK;
}

static const tarn_text_layout *first_layout(const tarn_text_input *input) {
    static const tarn_text_layout none = {.dialect = {",", 1}};
    for (size_t i = 0; i < input->file_count; i++)
        if (!input->files[i].layout.is_empty) return &input->files[i].layout;
    return &none;
}

static bool needs_evidence(const tarn_text_input *input) {
    if (input->options.format == TARN_TEXT_JSON) return !input->schema;
    bool needed = false;
    for (size_t i = 0; i < input->known_fields->children.count; i++) {
        const tarn_type *given = input->known_fields->children.items[i]->given;
        needed |= !given ||
                  (input->options.detect &&
                   (tarn_type_is_numeric(given) || given->id == TARN_DATE || tarn_type_is_timestamp(given)));
    }
    return needed;
}

static tarn_status decide(const tarn_text_input *input, tarn_text_field *root, tarn_arena *arena,
                          tarn_error *err) {
    tarn_status status =
        tarn_text_field_decide(arena, root, &input->options, first_layout(input)->dialect.separator[0], err);
    if (status == TARN_INVALID && input->file_count)
        tarn_error_append(err, " of %s%s", input->files[0].path,
                          input->file_count > 1 ? " and the files with it" : "");
    return status;
}

static tarn_status infer(tarn_text_input *input, bool samples, tarn_arena *arena, tarn_error *err) {
    bool complete;
    TRY(tarn_text_observe(input, samples, arena, &input->root, &complete, err));
    tarn_status status = decide(input, input->root, arena, err);
    bool undecided = status == TARN_INVALID || (!status && !input->root->children.count);
    if (undecided && !complete) return infer(input, false, arena, err);
    input->guess = complete ? TARN_TYPES_KNOWN : TARN_TYPES_GUESSED;
    return status;
}

tarn_status tarn_text_input_open(tarn_text_input *input, bool may_guess, tarn_arena *arena, tarn_error *err) {
    if (input->options.format == TARN_TEXT_LINES && input->schema &&
        (input->schema->field_count != 1 || input->schema->fields[0].type->id != TARN_STRING))
        return tarn_fail(err, TARN_INVALID, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                         "plain text has a single column, of type string");
    TRY(tarn_text_field_new(arena, input->schema, input->schema != NULL, false, &input->known_fields, err));
    if (input->schema && input->known_fields->places.count < input->schema->field_count)
        return tarn_fail(err, TARN_INVALID, "COLUMN_ALREADY_EXISTS",
                         "the schema has two columns of one name");
    TRY(find_layouts(input, arena, err));
    if (needs_evidence(input)) {
        TRY(infer(input, may_guess, arena, err));
    } else {
        TRY(tarn_text_field_copy(arena, input->known_fields, &input->root, err));
        TRY(decide(input, input->root, arena, err));
    }
    if (input->root->children.count) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "UNABLE_TO_INFER_SCHEMA", "%s %s, so there are no columns to find",
                     input->file_count == 1 ? input->files[0].path : "the input",
                     input->keeps_going ? "is empty or has only bad rows" : "is empty");
}

tarn_status tarn_text_input_confirm(tarn_text_input *input, tarn_error *err) {
    if (input->guess != TARN_TYPES_GUESSED) return tarn_text_contradict(input, err);
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = input->env->budget};
    tarn_text_field *root;
    bool complete;
    TRY(tarn_text_observe(input, false, &arena, &root, &complete, err));
    TRY(decide(input, root, &arena, err));
    if (tarn_text_field_agrees(root, input->root) &&
        tarn_text_settle_guess(input, TARN_TYPES_KNOWN) == TARN_TYPES_KNOWN)
        return TARN_OK;
    return tarn_text_contradict(input, err);
}

static tarn_status describe_layout(const tarn_text_input *input, tarn_buffer *out, tarn_error *err) {
    static const char *const framings[] = {"JSON Lines", "JSON objects", "a JSON array"};
    const tarn_text_layout *layout = first_layout(input);
    if (input->options.format == TARN_TEXT_LINES) return tarn_buffer_append_text(out, "lines of text", err);
    if (input->options.format == TARN_TEXT_JSON)
        return tarn_buffer_append_text(out, framings[layout->framing], err);
    const char *separator = layout->dialect.separator;
    TRY(tarn_buffer_printf(out, err, "CSV with separator '%s'%s, %s",
                           strcmp(separator, "\t") == 0 ? "\\t" : separator,
                           layout->dialect.escape == '\\' ? ", backslash escapes" : "",
                           layout->has_header ? "a header" : "no header"));
    if (!layout->skipped_lines) return TARN_OK;
    return tarn_buffer_printf(out, err, ", %zu line%s above the table passed over", layout->skipped_lines,
                              layout->skipped_lines == 1 ? "" : "s");
}

tarn_status tarn_text_input_describe(const tarn_text_input *input, tarn_buffer *out, tarn_error *err) {
    TRY(describe_layout(input, out, err));
    for (size_t i = 0; i < input->root->children.count; i++) {
        const tarn_text_field *field = input->root->children.items[i];
        const tarn_evidence *evidence = &field->evidence;
        const tarn_cell_format *format = &field->format;
        TRY(tarn_buffer_printf(out, err, "%s %s %s",
                               i ? "," : "; columns:", tarn_excerpt_of(field->name, field->name_length).text,
                               tarn_type_name(format->type).text));
        if (format->decimal_mark == ',' && evidence->ranges[1].fractional)
            TRY(tarn_buffer_append_text(out, " (decimal comma)", err));
        if (format->type->id != TARN_STRING && (evidence->orders.votes[0] || evidence->orders.votes[1]))
            TRY(tarn_buffer_append_text(out, format->day_first ? " (day first)" : " (month first)", err));
        if (evidence->spoiler[0])
            TRY(tarn_buffer_printf(out, err, " (because of '%s')",
                                   tarn_excerpt_of(evidence->spoiler, strlen(evidence->spoiler)).text));
    }
    return TARN_OK;
}
