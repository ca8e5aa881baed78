/* CSV, JSON and text, from detection to values. An input is a line of arguments, then a file. The line is a
 * letter that chooses the format and how it is read, then options of read_files as "|key=value". */
#include <stdio.h>

#include "harness.h"

#define PATH FUZZ_ROOT "/input"
#define LONGEST_LINE 300

static const char *const formats[] = {"csv", "json", "text"};
enum { DETECTING, PORTABLY, AS_SPARK, BY_COUNTING, WAYS_TO_READ };

static void write_options(FILE *sql, char *line, const char *assignment) {
    for (char *option; (option = strsep(&line, "|"));) {
        const char *key = strsep(&option, "=");
        if (!option) continue;
        fprintf(sql, ", `%s` %s '", key, assignment);
        for (; *option; option++) fprintf(sql, strchr("'\\", *option) ? "\\%c" : "%c", *option);
        fputc('\'', sql);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = memchr(data, '\n', MIN(size, LONGEST_LINE));
    if (!line_end || line_end == data) return 0;
    char line[LONGEST_LINE] = "", text[8 * LONGEST_LINE];
    memcpy(line, data + 1, (size_t)(line_end - data - 1));
    const char *format = formats[data[0] % COUNT_OF(formats)];
    unsigned way = data[0] / COUNT_OF(formats) % WAYS_TO_READ;

    FILE *sql = fmemopen(text, sizeof text, "w");
    if (way == AS_SPARK)
        fprintf(sql, "CREATE TEMPORARY VIEW v USING %s OPTIONS (path '" PATH "'", format);
    else
        fprintf(sql, "SELECT %s FROM read_files('" PATH "', format => '%s'",
                way == BY_COUNTING ? "count(*)" : "*", format);
    write_options(sql, line, way == AS_SPARK ? "" : "=>");
    fputs(way == AS_SPARK ? "); SELECT * FROM v" : ")", sql);
    fclose(sql);

    memory_store_reset(NULL);
    memory_store_put(PATH, line_end + 1, size - (size_t)(line_end + 1 - data));
    SCOPED(fuzz_session_closep)
    tarn_session *session =
        fuzz_session_open(&(tarn_pair){"tarn.cpu.simd", way == PORTABLY ? "false" : "true"});
    fuzz_sql(session, text, strlen(text));
    return 0;
}

/* Adds a seed of the file for each way of reading it, with one of these options or none. */
static void add_seeds(size_t format, const void *bytes, size_t size) {
    static const char *const options[] = {
        "|header=true|inferSchema=true",
        "|mode=DROPMALFORMED",
        "|sep=;|decimalSeparator=,",
        "|sep=::|comment=#",
        "|quote='|escape=\\",
        "|multiLine=true",
        "|encoding=windows-1252",
        "|encoding=UTF-16",
        "|dateFormat=d MMM yy|timestampFormat=yyyy-MM-dd'T'HH:mm[:ss.SSS]XXX|timeZone=Europe/Paris",
        "|skipRows=1|skipTotals=true|skipUnits=true|skipRepeatedHeaders=true",
        "|nullValue=a|nanValue=1",
        "|mode=DROPMALFORMED|schema=id INT, n DECIMAL(5,2), flag BOOLEAN",
        "|mode=DROPMALFORMED|schema=bytes BINARY, day DATE",
        "|mode=DROPMALFORMED|schema=single FLOAT, real DOUBLE",
        "|mode=DROPMALFORMED|schema=instant TIMESTAMP, clock TIMESTAMP_NTZ",
        "|mode=DROPMALFORMED|schema=pairs MAP<STRING, ARRAY<TINYINT>>, lists ARRAY<ARRAY<BIGINT>>",
        "|mode=DROPMALFORMED|schema=record STRUCT<id: SMALLINT, points: ARRAY<STRUCT<x: DECIMAL(30,9)>>>",
    };
    for (size_t i = 0; i < WAYS_TO_READ + COUNT_OF(options); i++) {
        char line[LONGEST_LINE];
        snprintf(line, sizeof line, "%c%s\n",
                 (int)(COUNT_OF(formats) * (8 * WAYS_TO_READ + i % WAYS_TO_READ) + format),
                 i < WAYS_TO_READ ? "" : options[i - WAYS_TO_READ]);
        fuzz_add_seed(line, bytes, size);
    }
}

void fuzz_make_seeds(void) {
    static const struct {
        const char *path;
        size_t format;
    } outputs[] = {{PATH ".csv", 0}, {PATH ".tsv", 0}, {PATH ".json", 1}, {PATH ".jsonl", 1}};
    SCOPED(fuzz_session_closep) tarn_session *session = fuzz_session_open(NULL);
    for (const char *const *query = fuzz_sample_queries; *query; query++) {
        char sql[512];
        snprintf(sql, sizeof sql, "%s LIMIT 9", *query);
        for (size_t i = 0; i < COUNT_OF(outputs); i++) {
            fuzz_prepare(session, sql, outputs[i].path);
            const memory_entry *file = memory_store_find(outputs[i].path);
            add_seeds(outputs[i].format, file->bytes, file->size);
        }
    }
    /* Spellings that Tarn reads but never writes. */
    static const char typed[] =
        "\ufeffsep=;\r\nReport\r\nsum;day;time\r\nEUR;;h\r\n"
        "(1.234,5);Sat, January 31st, 2026;31.01.2026 8:05 PM +01:00\r\n"
        "−1 234,00;2026年1月31日;1/31/2026 08:05:09.25\r\n#N/A;31 Jan 26;\\N\r\nTotal;;\r\n";
    for (size_t format = 0; format < COUNT_OF(formats); format++) add_seeds(format, typed, strlen(typed));
}
