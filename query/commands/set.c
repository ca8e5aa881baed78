/* SET, RESET and USE. */
#include <strings.h>

#include "commands/commands.h"
#include "session/tables.h"

static const char *shown_value(const char *key, const char *value) {
    static const char *const secrets[] = {"secret",     "password",  "token",
                                          "access.key", "accesskey", "credential"};
    for (size_t i = 0; value && i < COUNT_OF(secrets); i++)
        if (strcasestr(key, secrets[i])) return "*********(redacted)";
    return value ? value : "<undefined>";
}

static tarn_status add_setting(tarn_report *report, const char *key, const char *meaning) {
    const char *value;
    TRY(tarn_config_get(&report->q->session->config, key, &value, report->q->err));
    return TARN_REPORT_ROW(report, tarn_text_value(key), tarn_text_value(shown_value(key, value)),
                           tarn_text_value(meaning));
}

static tarn_status show_settings(tarn_query *q, const tarn_statement *s) {
    const tarn_config *config = &q->session->config;
    tarn_report *report;
    tarn_run_of(q)->summary.operation = NULL;
    TRY(tarn_report_new(
        q, s->extended ? "key STRING, value STRING, meaning STRING" : "key STRING, value STRING", &report));
    if (s->options.count) {
        TRY(add_setting(report, s->options.items[0].key, NULL));
    } else if (s->extended) {
        for (size_t i = 0; tarn_setting_at(i); i++)
            TRY(add_setting(report, tarn_setting_at(i)->key, tarn_setting_at(i)->meaning));
    } else {
        for (size_t i = 0; i < config->base.count; i++)
            if (!tarn_properties_get(&config->set, config->base.items[i].key))
                TRY(add_setting(report, config->base.items[i].key, NULL));
        for (size_t i = 0; i < config->set.count; i++)
            TRY(add_setting(report, config->set.items[i].key, NULL));
    }
    return tarn_report_give(report);
}

tarn_status tarn_command_set(tarn_query *q, const tarn_statement *s) {
    const tarn_ast_option *option = s->options.items;
    if (!s->options.count || !option->value) return show_settings(q, s);
    /* A variable keeps its quotes, as in Spark: without them '2026-01-31' would be a subtraction. */
    const char *value = s->text && !tarn_config_reads(option->key) ? s->text : option->value;
    TRY(tarn_session_set(q->session, &q->session->config.set, option->key, value, q->err));
    tarn_summary_text(q, "key", option->key);
    tarn_summary_text(q, "value", shown_value(option->key, value));
    return TARN_OK;
}

tarn_status tarn_command_reset(tarn_query *q, const tarn_statement *s) {
    const char *key = s->options.count ? s->options.items[0].key : NULL;
    if (key) tarn_summary_text(q, "key", key);
    return tarn_config_reset(&q->session->config, key, q->err);
}

tarn_status tarn_command_use(tarn_query *q, const tarn_statement *s) {
    const tarn_catalog_entry *database;
    TRY(tarn_find_database(q, s->name, s->position, &database));
    q->session->config.engine.current_database = database->database;
    tarn_summary_text(q, "database", database->database);
    return TARN_OK;
}
