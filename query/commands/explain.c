/* EXPLAIN, EXPLAIN EXTENDED and EXPLAIN ANALYZE. */
#include "bind/bind.h"
#include "commands/change/change.h"
#include "commands/commands.h"
#include "optimize/optimize.h"
#include "session/session.h"
#include "sql/outline.h"

static tarn_status bind_statement(tarn_query *q, const tarn_statement *s, tarn_plan **out) {
    if (s->kind == TARN_SQL_MERGE) return tarn_explain_merge(q, s, out);
    if (s->kind == TARN_SQL_DELETE || s->kind == TARN_SQL_UPDATE) return tarn_explain_change(q, s, out);
    if (s->query) return tarn_bind_query(q, s->query, out);
    return tarn_query_fail(
        q, s->position, "UNSUPPORTED_FEATURE",
        "this statement has no plan before it runs; EXPLAIN ANALYZE runs it, and shows its plans");
}

static tarn_status write_section(tarn_query *q, const char *title, const tarn_plan *plan, tarn_buffer *out) {
    TRY(tarn_buffer_printf(out, q->err, "%s== %s Plan ==\n", out->size ? "\n" : "", title));
    return tarn_plan_write(q, plan, out);
}

static tarn_status write_estimated(tarn_query *q, const tarn_statement *s, tarn_buffer *out) {
    tarn_plan *plan;
    TRY(bind_statement(q, s->inner, &plan));
    if (s->extended) {
        TRY(tarn_buffer_append_text(out, "== Parsed Logical Plan ==\n", q->err));
        TRY(tarn_statement_outline(s->inner, out, q->err));
        TRY(write_section(q, "Analyzed Logical", plan, out));
    }
    TRY(tarn_optimize_logically(q, &plan));
    if (s->extended) TRY(write_section(q, "Optimized Logical", plan, out));
    TRY(tarn_optimize_physically(q, &plan));
    return write_section(q, "Physical", plan, out);
}

static tarn_status write_measured(tarn_query *q, const tarn_statement *s, tarn_buffer *out) {
    tarn_run *run = tarn_run_of(q);
    TRY(tarn_buffer_append_text(out, "== Physical Plan ==\n", q->err));
    int64_t start = tarn_monotonic_nanos();
    run->profile = out;
    tarn_status status = tarn_dispatch(q, s->inner);
    run->profile = NULL;
    TRY(status);
    return tarn_buffer_printf(out, q->err, "Total: %.1f ms, peak memory %.1f MB\n",
                              (double)(tarn_monotonic_nanos() - start) / 1e6,
                              (double)atomic_load(&q->env.budget->peak) / (1 << 20));
}

tarn_status tarn_command_explain(tarn_query *q, const tarn_statement *s) {
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = q->env.budget};
    tarn_report *report;
    TRY(s->analyze ? write_measured(q, s, &text) : write_estimated(q, s, &text));
    TRY(tarn_report_new(q, "plan STRING", &report));
    TRY(TARN_REPORT_ROW(report, {.text = tarn_string_of(text.data, text.size)}));
    return tarn_report_give(report);
}
