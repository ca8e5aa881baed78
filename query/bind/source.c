/* The named columns of a FROM clause. */
#include <strings.h>
#include <utf8proc.h>

#include "bind/binder.h"

#define CATALOG_NAME "spark_catalog"
#define MAX_QUALIFIERS 3

#define MAX_FOLDED_BYTES 1024

/* The name map ignores the case of ASCII letters. A name with others is lowered into `room` first. */
static const char *fold_case(const char *name, char room[MAX_FOLDED_BYTES]) {
    size_t size = 0;
    bool changed = false;
    for (const char *at = name; *at;) {
        int32_t character;
        ssize_t length = utf8proc_iterate((const uint8_t *)at, -1, &character);
        if (length <= 0 || size + 5 > MAX_FOLDED_BYTES) return name;
        int32_t lower = length > 1 ? utf8proc_tolower(character) : character;
        changed |= lower != character;
        size += (size_t)utf8proc_encode_char(lower, (uint8_t *)room + size);
        at += length;
    }
    room[size] = '\0';
    return changed ? room : name;
}

tarn_status tarn_source_add(tarn_query *q, tarn_source *source, tarn_source_column column) {
    char room[MAX_FOLDED_BYTES];
    const char *name = fold_case(column.column.name, room);
    if (name == room) TRY_ALLOC(name = tarn_arena_strdup(&q->arena, room), q->err);
    source->latest.ignore_case = true;
    size_t *latest = tarn_name_map_put(&source->latest, &q->arena, name, strlen(name), 0);
    TRY_ALLOC(latest, q->err);
    column.previous = *latest;
    APPEND(q, source->columns, column);
    *latest = source->columns.count;
    return tarn_column_set_add(q, &source->ids, column.column.id);
}

tarn_status tarn_source_add_all(tarn_query *q, tarn_source *source, const tarn_column_list *columns,
                                const char *database, const char *table) {
    for (size_t i = 0; i < columns->count; i++)
        TRY(tarn_source_add(q, source, (tarn_source_column){columns->items[i], database, table}));
    return TARN_OK;
}

const tarn_source_column *tarn_source_named(const tarn_source *source, const char *name) {
    char room[MAX_FOLDED_BYTES];
    name = fold_case(name, room);
    const size_t *latest = tarn_name_map_find(&source->latest, name, strlen(name));
    return latest ? &source->columns.items[*latest - 1] : NULL;
}

const tarn_source_column *tarn_source_previous(const tarn_source *source, const tarn_source_column *column) {
    return column->previous ? &source->columns.items[column->previous - 1] : NULL;
}

bool tarn_source_qualifies(const tarn_source_column *column, const tarn_ast_names *names, size_t count) {
    if (count == 0) return !column->hidden;
    if (count > MAX_QUALIFIERS) return false;
    const char *qualifiers[MAX_QUALIFIERS] = {column->table, column->database, CATALOG_NAME};
    for (size_t i = 0; i < count; i++)
        if (!qualifiers[i] || strcasecmp(qualifiers[i], names->items[count - 1 - i]) != 0) return false;
    return true;
}

const char *tarn_names_text(tarn_query *q, const tarn_ast_names *names) {
    const char *text = "";
    for (size_t i = 0; text && i < MIN(names->count, 8); i++)
        text = tarn_arena_printf(&q->arena, "%s%s`%s`", text, i ? "." : "", names->items[i]);
    return text ? text : "this name";
}

static tarn_status fail_ambiguous(tarn_query *q, const tarn_source_column *first,
                                  const tarn_source_column *second, tarn_position position) {
    const char *name = first->column.name;
    if (!first->table || !second->table || strcasecmp(first->table, second->table) == 0)
        return tarn_query_fail(q, position, "AMBIGUOUS_REFERENCE",
                               "more than one column is named `%s`; give them different aliases", name);
    return tarn_query_fail(q, position, "AMBIGUOUS_REFERENCE", "`%s` could be `%s`.`%s` or `%s`.`%s`", name,
                           first->table, name, second->table, name);
}

tarn_status tarn_source_find(tarn_query *q, const tarn_source *source, const tarn_ast_names *names,
                             tarn_position position, const tarn_source_column **out, size_t *used) {
    *out = NULL;
    /* As in Spark, `a.b` is table a's column before it is column a's field. */
    for (*used = MIN(names->count, MAX_QUALIFIERS + 1); *used > 0; --*used) {
        const tarn_source_column *column = tarn_source_named(source, names->items[*used - 1]);
        for (; column; column = tarn_source_previous(source, column)) {
            if (!tarn_source_qualifies(column, names, *used - 1)) continue;
            bool is_repeated = *out && (*out)->column.repeats && (*out)->table == column->table;
            if (*out && !is_repeated && (*out)->column.id != column->column.id)
                return fail_ambiguous(q, column, *out, position);
            *out = column;
        }
        if (*out) break;
    }
    return TARN_OK;
}
