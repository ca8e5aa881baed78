#include "observe/profile_json.h"

#include "commands/cache.h"
#include "core/pool.h"
#include "observe/redact.h"
#include "plan/profile.h"
#include "text/json_write.h"

/* With the limits on stages and tasks, these bound a profile's size. */
#define MOST_NODES 300
#define LONGEST_SQL 8000
#define LONGEST_NODE_TEXT 500

typedef struct {
    tarn_query *q;
    tarn_buffer *out, scratch;
    const tarn_plan *nodes[MOST_NODES];
    size_t node_count;
} writer;

#define PRINT(w, ...) tarn_buffer_printf((w)->out, (w)->q->err, __VA_ARGS__)

static void writer_done(writer *w) {
    tarn_buffer_done(&w->scratch);
}

/* Writes the scratch text, which came from a user, as a member. */
static tarn_status write_scratch(writer *w, const char *key, size_t longest) {
    tarn_redact((char *)w->scratch.data, w->scratch.size);
    TRY(PRINT(w, "\"%s\":", key));
    return tarn_json_write_string(w->out, (const char *)w->scratch.data, MIN(w->scratch.size, longest),
                                  w->q->err);
}

static tarn_status write_text(writer *w, const char *key, const char *text, size_t length) {
    w->scratch.size = 0;
    TRY(tarn_buffer_append(&w->scratch, text, MIN(length, LONGEST_SQL), w->q->err));
    return write_scratch(w, key, LONGEST_SQL);
}

static int place_of(const writer *w, const tarn_plan *plan) {
    for (size_t i = 0; i < w->node_count; i++)
        if (w->nodes[i] == plan) return (int)i;
    return -1;
}

static tarn_status write_measures(writer *w, const tarn_profile *profile) {
    TRY(PRINT(w, ",\"rows\":%llu,\"micros\":%llu,\"counters\":{", atomic_load(&profile->rows),
              atomic_load(&profile->nanos) / 1000));
    for (size_t i = 0; i < profile->counter_count; i++)
        TRY(PRINT(w, "%s\"%s\":%" PRIu64, i ? "," : "", profile->counters[i].name,
                  profile->counters[i].amount));
    TRY(PRINT(w, "},"));
    return write_text(w, "notes", profile->notes, strlen(profile->notes));
}

static tarn_status write_nodes(writer *w, const tarn_plan *plan, int parent) {
    if (w->node_count == MOST_NODES) return TARN_OK;
    int place = (int)w->node_count;
    w->nodes[w->node_count++] = plan;
    TRY(PRINT(w, "%s{\"parent\":%d,\"name\":\"%s\",\"estimate\":%.0f,", place ? "," : "", parent,
              tarn_plan_name(plan), plan->estimated_rows));
    w->scratch.size = 0;
    TRY(tarn_plan_write_node(w->q, plan, &w->scratch));
    TRY(write_scratch(w, "text", LONGEST_NODE_TEXT));
    if (plan->profile && plan->profile->ran) TRY(write_measures(w, plan->profile));
    TRY(PRINT(w, "}"));
    for (size_t i = 0; i < plan->child_count; i++) TRY(write_nodes(w, plan->children[i], place));
    return TARN_OK;
}

static tarn_status write_stages(writer *w, int64_t started) {
    for (const tarn_stage_record *stage = w->q->stages; stage; stage = stage->earlier) {
        TRY(PRINT(w, "%s{\"source\":%d,\"sink\":%d,\"tasks\":[", stage == w->q->stages ? "" : ",",
                  place_of(w, stage->source), place_of(w, stage->sink)));
        for (const tarn_task_record *task = stage->tasks; task < stage->tasks + stage->task_count; task++)
            TRY(PRINT(w, "%s[%zu,%" PRId64 ",%" PRId64 ",%" PRIu64 "]", task == stage->tasks ? "" : ",",
                      task->thread, (task->start - started) / 1000, (task->end - task->start) / 1000,
                      task->rows));
        TRY(PRINT(w, "]}"));
    }
    return TARN_OK;
}

static tarn_status write_settings(writer *w) {
    const tarn_setting *setting;
    const char *separator = "", *value;
    for (size_t i = 0; (setting = tarn_setting_at(i)); i++) {
        TRY(tarn_config_get(&w->q->session->config, setting->key, &value, w->q->err));
        if (value == setting->default_value) continue;
        TRY(PRINT(w, "%s", separator));
        TRY(write_text(w, setting->key, value, strlen(value)));
        separator = ",";
    }
    return TARN_OK;
}

static tarn_status write_caches(writer *w) {
    tarn_cache_usage usage;
    for (size_t i = 0; tarn_cache_usage_at(w->q->session, i, &usage); i++) {
        TRY(PRINT(w, "%s{", i ? "," : ""));
        TRY(write_text(w, "name", usage.name, strlen(usage.name)));
        TRY(PRINT(w, ",\"rows\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"held\":%" PRIu64 "}", usage.rows,
                  usage.bytes, usage.held_bytes));
    }
    return TARN_OK;
}

/* A call such as an import has no text, so its summary stands in. */
static tarn_status write_statement(writer *w, const tarn_run *run) {
    if (run->statement) return write_text(w, "sql", run->statement, run->statement_length);
    w->scratch.size = 0;
    TRY(tarn_buffer_printf(&w->scratch, w->q->err, "%s",
                           run->summary.operation ? run->summary.operation : "EXPORT"));
    for (size_t i = 0; i < run->summary.count; i++)
        TRY(tarn_buffer_printf(&w->scratch, w->q->err, " %s=%s", run->summary.facts[i].key,
                               run->summary.facts[i].value));
    return write_scratch(w, "sql", LONGEST_SQL);
}

tarn_status tarn_profile_json(tarn_run *run, const tarn_error *failure, tarn_buffer *out) {
    tarn_query *q = &run->query;
    SCOPED(writer_done) writer w = {q, out, {.budget = q->env.budget}};
    int64_t started = q->session->started;
    TRY(PRINT(&w,
              "{\"kind\":\"statement\",\"started\":%" PRId64 ",\"micros\":%" PRId64
              ",\"threads\":%zu,\"memory\":%zu,\"peak\":%zu,",
              q->now / 1000, (tarn_monotonic_nanos() - started) / 1000, tarn_pool_threads(q->env.pool),
              q->env.budget->limit, atomic_load(&q->env.budget->peak)));
    /* An error's message may quote data or the statement, so only its class is kept. */
    if (failure) TRY(PRINT(&w, "\"error\":\"%s\",", failure->error_class));
    TRY(write_statement(&w, run));
    TRY(PRINT(&w, ",\"nodes\":["));
    for (size_t i = 0; i < run->plans.count; i++) TRY(write_nodes(&w, run->plans.items[i], -1));
    TRY(PRINT(&w, "],\"stages\":["));
    TRY(write_stages(&w, started));
    TRY(PRINT(&w, "],\"settings\":{"));
    TRY(write_settings(&w));
    TRY(PRINT(&w, "},\"caches\":["));
    TRY(write_caches(&w));
    return PRINT(&w, "]}\n");
}
