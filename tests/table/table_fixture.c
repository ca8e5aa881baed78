#include "table/table_fixture.h"

#include "core/value_text.h"

test_fixture fixture;
tarn_error err;
const char *root;
static tarn_snapshot *opened[64];
static size_t opened_count;

void table_fixture_start(void) {
    test_fixture_init(&fixture, 1);
    root = test_path(&fixture, "t");
}

void table_fixture_stop(void) {
    while (opened_count) tarn_snapshot_release(opened[--opened_count]);
    test_fixture_done(&fixture);
}

void write_log_file(const char *name, const char *lines) {
    char *json = tarn_arena_bytes(&fixture.arena, 2 * strlen(lines) + 1), *to = json;
    for (; *lines; lines++) {
        if (*lines == '^') *to++ = '\\';
        *to++ = *lines == '\'' || *lines == '^' ? '"' : *lines;
    }
    test_write_file(&fixture, tarn_arena_printf(&fixture.arena, "t/_delta_log/%s", name), json,
                    (size_t)(to - json));
}

void write_commit(int version, const char *lines) {
    write_log_file(tarn_arena_printf(&fixture.arena, "%020d.json", version), lines);
}

void create_table(const char *more_fields, const char *configuration) {
    write_commit(
        0,
        tarn_arena_printf(
            &fixture.arena,
            "{'protocol':{'minReaderVersion':1,'minWriterVersion':2}}\n"
            "{'metaData':{'id':'x','partitionColumns':['p'],'configuration':{%s},'schemaString':"
            "'{^type^:^struct^,^fields^:[{^name^:^id^,^type^:^long^},{^name^:^p^,^type^:^string^}%s]}'}}\n",
            configuration, more_fields));
}

const char *add_line(const char *path, const char *partition, const char *more_members) {
    return tarn_arena_printf(
        &fixture.arena,
        "{'add':{'path':'%s','partitionValues':{'p':'%s'},'size':1,'modificationTime':1%s}}\n", path,
        partition, more_members);
}

tarn_snapshot *open_table(int64_t version) {
    cr_assert_lt(opened_count, COUNT_OF(opened));
    ASSERT_OK(tarn_snapshot_open(&fixture.env, root, version, &opened[opened_count], &err));
    tarn_snapshot *snapshot = opened[opened_count++];
    ASSERT_OK(tarn_snapshot_load_files(snapshot, &fixture.env, NULL, &err));
    return snapshot;
}

const char *matching_files(const tarn_snapshot *snapshot, const tarn_predicate *predicate) {
    size_t count = snapshot->file_count;
    uint32_t *places = tarn_arena_alloc(&fixture.arena, count, sizeof *places);
    for (uint32_t i = 0; i < count; i++) places[i] = i;
    ASSERT_OK(tarn_snapshot_prune(snapshot, &fixture.env, predicate, places, &count, &err));
    const char *paths = "";
    for (size_t i = 0; i < count; i++)
        paths = tarn_arena_printf(&fixture.arena, "%s%s ", paths, snapshot->files[places[i]]->path);
    return paths;
}

const tarn_predicate *comparing(const tarn_snapshot *snapshot, uint32_t column, tarn_comparison comparison,
                                const char *text) {
    const tarn_type *type = snapshot->metadata->schema->fields[column].type;
    tarn_value *value = tarn_arena_alloc(&fixture.arena, 1, sizeof *value);
    cr_assert_eq(tarn_value_parse(type, text, strlen(text), NULL, value), TARN_PARSED);
    tarn_predicate test = {TARN_PREDICATE_COMPARE, comparison, column,
                           .type = type,           .count = 1, .values = value};
    return tarn_arena_copy(&fixture.arena, &test, 1, sizeof test);
}
