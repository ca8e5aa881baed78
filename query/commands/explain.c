/* EXPLAIN, EXPLAIN EXTENDED and EXPLAIN ANALYZE. */
#include "bind/bind.h"
#include "commands/commands.h"
#include "optimize/optimize.h"
#include "session/session.h"
#include "sql/outline.h"

static tarn_status write_estimated(tarn_query *q, const tarn_statement *s, tarn_buffer *out) {
    if (!s->inner->query)
        return tarn_query_fail(
            q, s->inner->position, "UNSUPPORTED_FEATURE",
            "EXPLAIN needs a statement with a query; EXPLAIN ANALYZE runs any, and shows its plans");
    tarn_plan *plan;
    TRY(tarn_bind_query(q, s->inner->query, &plan));
    if (s->extended) {
        TRY(tarn_buffer_append_text(out, "== Parsed Logical Plan ==\n", q->err));
        TRY(tarn_ast_outline(s->inner->query, out, q->err));
        TRY(tarn_buffer_append_text(out, "\n== Analyzed Logical Plan ==\n", q->err));
        TRY(tarn_plan_write(q, plan, out));
        TRY(tarn_buffer_append_text(out, "\n", q->err));
    }
    TRY(tarn_optimize(q, &plan));
    TRY(tarn_buffer_append_text(
        out, s->extended ? "== Optimized Physical Plan ==\n" : "== Physical Plan ==\n", q->err));
    return tarn_plan_write(q, plan, out);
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
