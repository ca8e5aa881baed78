/* The Delta log, checkpoints and deletion vectors. An input is a byte that chooses a statement, then a
 * table's files, each as SEPARATOR, its name, a line end and its contents. Nothing outside the table may be
 * changed. */
#include <stdio.h>

#include "harness.h"

#define ROOT FUZZ_ROOT "/t"
#define TABLE "delta.`" ROOT "`"
#define SEPARATOR "\n==>"

static const char *const statements[] = {
    "SELECT * FROM " TABLE,
    "SELECT * FROM " TABLE " WHERE id = 3 OR p > 1 OR p IS NULL",
    "SELECT count(*), min(id), max(p) FROM " TABLE,
    "SELECT * FROM " TABLE " VERSION AS OF 1",
    "SELECT * FROM " TABLE " TIMESTAMP AS OF '2026-01-01'",
    "SELECT * FROM table_changes('" TABLE "', 0)",
    "DESCRIBE HISTORY " TABLE,
    "DESCRIBE DETAIL " TABLE "; SHOW CREATE TABLE " TABLE,
    "INSERT INTO " TABLE " (id) VALUES (9)",
    "DELETE FROM " TABLE " WHERE id = 2",
    "OPTIMIZE " TABLE,
    "RESTORE " TABLE " TO VERSION AS OF 0",
    "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM " TABLE " RETAIN 0 HOURS",
    NULL, /* tarn verify */
};

static void unpack(const uint8_t *at, const uint8_t *end) {
    while (at && (size_t)(end - at) > strlen(SEPARATOR)) {
        const uint8_t *name = at + strlen(SEPARATOR), *line_end = memchr(name, '\n', (size_t)(end - name));
        if (!line_end) return;
        const uint8_t *contents = line_end + 1;
        char path[256];
        snprintf(path, sizeof path, ROOT "/%.*s", (int)(line_end - name), name);
        at = memmem(contents, (size_t)(end - contents), SEPARATOR, strlen(SEPARATOR));
        if (!strstr(path, "/../")) memory_store_put(path, contents, (size_t)((at ? at : end) - contents));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    const char *sql = statements[data[0] % COUNT_OF(statements)];
    tarn_error err = {0};
    memory_store_reset(ROOT);
    unpack(data + 1, data + size);
    SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
    if (sql)
        fuzz_sql(session, sql, strlen(sql));
    else
        fuzz_check_outcome(tarn_verify(session, ROOT, fuzz_receiver(), &err), &err);
    return 0;
}

static tarn_status pack(tarn_buffer *out, tarn_error *err) {
    size_t count;
    const memory_entry *files = memory_store_entries(&count);
    for (size_t i = 0; i < count; i++) {
        TRY(tarn_buffer_printf(out, err, SEPARATOR "%s\n", files[i].path + strlen(ROOT "/")));
        TRY(tarn_buffer_append(out, files[i].bytes, files[i].size, err));
    }
    return TARN_OK;
}

#define CREATE(layout, properties, rows) \
    "CREATE TABLE " TABLE " " layout " TBLPROPERTIES ('delta.parquet.compression.codec' = 'none'" properties \
    ") AS SELECT " rows ";"
#define ON(property) ", 'delta." property "' = 'true'"
#define CHECKPOINTS ", 'delta.checkpointInterval' = '1'"
#define DELETE(condition) "DELETE FROM " TABLE " WHERE " condition ";"
#define ALTER(change) "ALTER TABLE " TABLE " " change ";"

void fuzz_make_seeds(void) {
    static const char *const histories[] = {
        CREATE("", "",
               "id, 1.50 AS p, DATE '2026-01-31' AS day, struct('é' AS a, array(now()) AS b) AS s FROM "
               "range(5)"),
        CREATE("PARTITIONED BY (p, q)", "", "id, id AS p, 'a/b c%' AS q FROM range(2)") DELETE("p = 0"),
        CREATE("PARTITIONED BY (p, q, r)", CHECKPOINTS, "id, 2.5 AS p, now() AS q, X'41' AS r FROM range(3)")
            DELETE("id = 1"),
        CREATE("", ON("enableDeletionVectors"), "id, 2 AS p FROM range(90)") DELETE("id % 9 = 0"),
        CREATE("", ON("enableDeletionVectors") CHECKPOINTS, "id, 2 AS p FROM range(9000)")
            DELETE("id BETWEEN 9 AND 999"),
        CREATE("", ON("enableChangeDataFeed") ON("enableInCommitTimestamps"), "id, 2 AS p FROM range(4)")
            DELETE("id = 1"),
        CREATE("", ", 'delta.checkpointPolicy' = 'v2'" CHECKPOINTS, "id, 2 AS p FROM range(4)")
            ALTER("ADD COLUMN m MAP<INT, STRING>"),
        CREATE("", ", 'delta.columnMapping.mode' = 'name'" ON("enableTypeWidening"),
               "id, 2 AS p FROM range(4)") ALTER("ALTER COLUMN p TYPE BIGINT"),
        CREATE("CLUSTERED BY (id) SORTED BY (id) INTO 2 BUCKETS", "", "id, 2 AS p FROM range(4)")
            ALTER("ADD CONSTRAINT c CHECK (id >= 0)"),
    };
    tarn_budget budget = {.limit = FUZZ_MEMORY};
    tarn_error err;
    for (size_t i = 0; i < COUNT_OF(histories); i++) {
        SCOPED(tarn_buffer_done) tarn_buffer files = {.budget = &budget};
        memory_store_reset(ROOT);
        SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
        fuzz_prepare(session, histories[i], NULL);
        FUZZ_MUST(pack(&files, &err));
        for (size_t choice = 0; choice < COUNT_OF(statements); choice++)
            fuzz_add_seed((char[]){(char)(COUNT_OF(statements) + choice), '\0'}, files.data, files.size);
    }
}
