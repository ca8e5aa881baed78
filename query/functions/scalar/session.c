/* Functions about the statement and its session, not about the data. */
#include <pwd.h>
#include <unistd.h>

#include "functions/scalar/tables.h"
#include "session/names.h"

static tarn_status become_text(tarn_query *q, tarn_expr **call, const char *text) {
    TRY_ALLOC(*call = tarn_expr_string(q, text, strlen(text)), q->err);
    return TARN_OK;
}

static tarn_status resolve_typeof(tarn_query *q, tarn_expr **call) {
    SCOPED(tarn_buffer_done) tarn_buffer name = {.budget = q->env.budget};
    TRY(tarn_type_write((*call)->args[0]->type, &name, q->err));
    TRY_ALLOC(*call = tarn_expr_string(q, (const char *)name.data, name.size), q->err);
    return TARN_OK;
}

static tarn_status resolve_database(tarn_query *q, tarn_expr **call) {
    return become_text(q, call, tarn_current_database(q));
}

static tarn_status resolve_catalog(tarn_query *q, tarn_expr **call) {
    return become_text(q, call, "spark_catalog");
}

static tarn_status resolve_version(tarn_query *q, tarn_expr **call) {
    return become_text(q, call, TARN_VERSION);
}

/* A user without an account, as in a container, goes by number. */
static tarn_status resolve_user(tarn_query *q, tarn_expr **call) {
    struct passwd account, *found = NULL;
    char room[4096];
    const char *name;
    getpwuid_r(geteuid(), &account, room, sizeof room, &found);
    TRY_ALLOC(name = found ? found->pw_name : tarn_arena_printf(&q->arena, "%u", (unsigned)geteuid()),
              q->err);
    return become_text(q, call, name);
}

static tarn_status raise_error(tarn_call *c, size_t row) {
    tarn_text message = tarn_arg_is_null(c, 0, row) ? (tarn_text){"null", 4} : tarn_arg_text(c, 0, row);
    return tarn_row_error(c, row, "USER_RAISED_EXCEPTION", "%.*s", (int)message.length, message.data);
}

static tarn_status resolve_assert_true(tarn_query *q, tarn_expr **call) {
    static const char standard[] = "the condition of assert_true is not true";
    tarn_expr **args = (*call)->args, *failure = *call;
    TRY(tarn_arg_expect(q, *call, 0, "boolean"));
    TRY(tarn_call_rewrite(
        q, &failure, "raise_error",
        TARN_ARGS((*call)->arg_count > 1 ? args[1] : tarn_expr_string(q, standard, strlen(standard)))));
    return tarn_call_rewrite(q, call, "if",
                             TARN_ARGS(args[0], tarn_expr_null(q, tarn_type_of(TARN_NULL)), failure));
}

const tarn_function tarn_session_functions[] = {
    TARN_REWRITTEN("typeof", 1, 1, resolve_typeof, "typeof(x)", "The name of the value's type."),
    TARN_REWRITTEN("current_database", 0, 0, resolve_database, "current_database()",
                   "The database that USE chose."),
    TARN_ALIAS("current_schema", "current_database"),
    TARN_REWRITTEN("current_catalog", 0, 0, resolve_catalog, "current_catalog()",
                   "The catalog's name, which is `spark_catalog`."),
    TARN_REWRITTEN("current_user", 0, 0, resolve_user, "current_user()", "The account that runs Tarn."),
    TARN_ALIAS("session_user", "current_user"),
    TARN_ALIAS("user", "current_user"),
    TARN_REWRITTEN("version", 0, 0, resolve_version, "version()", "Tarn's version."),
    TARN_FUNCTION("raise_error", 0, "raise_error(message)", "Fails the statement with the message.",
                  {"string", "void", raise_error}),
    TARN_REWRITTEN("assert_true", 1, 2, resolve_assert_true, "assert_true(test[, message])",
                   "NULL if the test holds; else fails the statement."),
    {0},
};
