/* What `tarn ui` shows: the kept profiles, each table's file sizes, and the settings. */
#include "observe/profile_log.h"
#include "text/json_write.h"

/* Class 0 holds the files under 4 KB, and each next one those up to twice as large. */
#define SIZE_CLASSES 20
#define SMALLEST_CLASS_BITS 12

#define PRINT(...) tarn_buffer_printf(out, q->err, __VA_ARGS__)

static tarn_status write_files(tarn_query *q, const tarn_snapshot *snapshot, tarn_buffer *out) {
    size_t histogram[SIZE_CLASSES] = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; i < snapshot->file_count; i++) {
        uint64_t size = snapshot->files[i]->size;
        size_t class = 0;
        while (class + 1 < SIZE_CLASSES && size >> (SMALLEST_CLASS_BITS + class)) class ++;
        histogram[class]++;
        bytes += size;
    }
    TRY(PRINT(",\"version\":%" PRId64 ",\"files\":%zu,\"bytes\":%" PRIu64 ",\"histogram\":[",
              snapshot->version, snapshot->file_count, bytes));
    for (size_t i = 0; i < SIZE_CLASSES; i++) TRY(PRINT("%s%zu", i ? "," : "", histogram[i]));
    return PRINT("]");
}

/* A table that does not open is shown with the reason. */
static tarn_status write_table(tarn_query *q, const tarn_catalog_entry *entry, tarn_buffer *out) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    tarn_error fault;
    tarn_status status = tarn_snapshot_open(&q->env, entry->location, TARN_LATEST_VERSION, &snapshot, &fault);
    if (!status) status = tarn_snapshot_load_files(snapshot, &q->env, q->settings->time_zone, &fault);
    TRY(PRINT("{\"kind\":\"table\",\"database\":"));
    TRY(tarn_json_write_text(out, entry->database, q->err));
    TRY(PRINT(",\"name\":"));
    TRY(tarn_json_write_text(out, entry->name, q->err));
    if (status) TRY(PRINT(",\"error\":"));
    TRY(status ? tarn_json_write_text(out, fault.message, q->err) : write_files(q, snapshot, out));
    return PRINT("}\n");
}

static tarn_status write_tables(tarn_query *q, tarn_buffer *out) {
    tarn_catalog *catalog;
    tarn_catalog_entries databases, entries;
    TRY(tarn_open_catalog(q, &catalog));
    TRY(tarn_catalog_list(catalog, NULL, &q->arena, &databases, q->err));
    for (size_t d = 0; d < databases.count; d++) {
        TRY(tarn_catalog_list(catalog, databases.items[d]->database, &q->arena, &entries, q->err));
        for (size_t i = 0; i < entries.count; i++)
            if (entries.items[i]->table_id) TRY(write_table(q, entries.items[i], out));
    }
    return TARN_OK;
}

static tarn_status write_settings(tarn_query *q, tarn_buffer *out) {
    const tarn_setting *setting;
    for (size_t i = 0; (setting = tarn_setting_at(i)); i++) {
        TRY(PRINT("{\"kind\":\"setting\",\"key\":\"%s\",\"default\":\"%s\",\"meaning\":", setting->key,
                  setting->default_value));
        TRY(tarn_json_write_text(out, setting->meaning, q->err));
        TRY(PRINT("}\n"));
    }
    return TARN_OK;
}

typedef struct {
    bool with_statements;
    tarn_profile_callback give;
    void *context;
} request;

static tarn_status give_overview(tarn_query *q, void *context) {
    const request *wanted = context;
    SCOPED(tarn_buffer_done) tarn_buffer lines = {.budget = q->env.budget};
    if (wanted->with_statements) TRY(tarn_profile_log_read(q, &lines));
    TRY(write_tables(q, &lines));
    TRY(write_settings(q, &lines));
    wanted->give(wanted->context, (const char *)lines.data, lines.size);
    return TARN_OK;
}

tarn_status tarn_overview(tarn_session *session, bool with_statements, tarn_profile_callback give,
                          void *context, tarn_error *err) {
    return tarn_run_call(session, (tarn_sql_options){0}, NULL, give_overview,
                         &(request){with_statements, give, context}, err);
}
