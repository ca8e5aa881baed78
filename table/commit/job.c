#include "job.h"

#include <stdlib.h>

#include "commit/pending.h"
#include "excerpt.h"
#include "file_name.h"
#include "folder.h"
#include "json_format.h"

enum { COVERS_FILES, SAYS_OPEN };

/* With the 32 random bits in its id, two attempts all but never choose one name. */
#define FIRST_NUMBERS 900000000

static tarn_status lease_of(const tarn_job *job, int role, tarn_arena *arena, tarn_lease *out,
                            tarn_error *err) {
    *out = (tarn_lease){tarn_job_lease_path(arena, job->table->path, &job->id, role, job->table->version),
                        job->begun_millis, TARN_WRITE_LEASE_MILLIS};
    TRY_ALLOC(out->path, err);
    return TARN_OK;
}

static tarn_status write_ticket(const tarn_job *job, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_json_format(out, err,
                         "{\"job\":{\"id\":%s,\"begun\":%" PRId64
                         ",\"makesFolder\":%d,\"changesMetadata\":%d,\"notes\":",
                         job->id.text, job->begun_millis, job->makes_folder, job->changes_metadata));
    TRY(tarn_properties_write(&job->notes, out, err));
    TRY(tarn_json_format(out, err, "}}\n"));
    return tarn_excerpt_write(job->table, NULL, 0, out, err);
}

tarn_status tarn_job_open(tarn_transaction *txn, const tarn_properties *notes, tarn_buffer *out,
                          tarn_error *err) {
    tarn_snapshot table = {txn->path, txn->snapshot ? txn->snapshot->version : -1, &txn->protocol,
                           tarn_transaction_metadata(txn)};
    tarn_job job = {txn->id, tarn_wall_micros() / 1000, txn->makes_folder, txn->new_metadata != NULL, *notes,
                    &table};
    tarn_store *store = txn->env.store;
    tarn_lease cover, open;
    TRY(write_ticket(&job, out, err));
    TRY(lease_of(&job, COVERS_FILES, &txn->arena, &cover, err));
    TRY(lease_of(&job, SAYS_OPEN, &txn->arena, &open, err));
    TRY(tarn_folder_refuse_links(&txn->env, cover.path, strlen(txn->path), err));
    txn->lease = cover; /* so that a failure drops it */
    TRY(store->ops->mark(store, cover.path, err));
    TRY(store->ops->mark(store, open.path, err));
    txn->must_keep_files = true;
    return TARN_OK;
}

tarn_status tarn_job_parse(const tarn_env *env, const char *ticket, tarn_arena *arena, tarn_job *out,
                           tarn_error *err) {
    SCOPED(tarn_ticket_reader_done) tarn_ticket_reader reader = {env, ticket};
    const tarn_json *json;
    const char *id;
    TRY(tarn_ticket_next(&reader, "job", &json, err));
    *out =
        (tarn_job){.begun_millis = tarn_json_member_integer(json, "begun", 0),
                   .makes_folder = tarn_json_is(tarn_json_get(json, "makesFolder"), TARN_JSON_TRUE),
                   .changes_metadata = tarn_json_is(tarn_json_get(json, "changesMetadata"), TARN_JSON_TRUE)};
    TRY(tarn_json_member_text(arena, json, "id", true, &id, err));
    if (strlen(id) != sizeof out->id.text - 1 || id[strspn(id, "0123456789abcdef-")] ||
        out->begun_millis <= 0)
        return tarn_ticket_fail(err);
    memcpy(out->id.text, id, sizeof out->id.text);
    TRY(tarn_properties_parse(arena, tarn_json_get(json, "notes"), &out->notes, err));
    return tarn_excerpt_read(&reader, arena, &out->table, err);
}

static tarn_status find_open(const tarn_job *job, const tarn_env *env, bool *is_open, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_lease open;
    tarn_entry entry;
    TRY(lease_of(job, SAYS_OPEN, &arena, &open, err));
    tarn_status status = env->store->ops->stat(env->store, open.path, &entry, err);
    *is_open = !status;
    return status == TARN_NOT_FOUND ? TARN_OK : status;
}

tarn_status tarn_job_check_open(const tarn_job *job, const tarn_env *env, tarn_error *err) {
    bool is_open;
    TRY(find_open(job, env, &is_open, err));
    if (is_open) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "JOB_CLOSED",
                     "the job on %s was committed or aborted, has expired, or lost its table",
                     job->table->path);
}

/* Durably, since a job that a crash opened again could be aborted after its commit. */
static tarn_status close_job(const tarn_job *job, const tarn_env *env, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_lease open;
    TRY(lease_of(job, SAYS_OPEN, &arena, &open, err));
    TRY(env->store->ops->remove(env->store, open.path, err));
    *strrchr(open.path, '/') = '\0';
    return env->store->ops->sync_folder(env->store, open.path, err);
}

/* Starts the transaction's id, and so the names of its files, as the job's. */
static void come_under_lease(const tarn_job *job, tarn_transaction *txn) {
    uint8_t *byte = txn->id_bytes;
    for (const char *at = job->id.text; at < job->id.text + TARN_LEASE_ID_LENGTH && byte < txn->id_bytes + 12;
         at += 2) {
        at += *at == '-';
        *byte++ = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    txn->id = tarn_uuid_format(txn->id_bytes);
}

/* Tasks */

tarn_status tarn_job_join(const tarn_job *job, tarn_transaction *txn, tarn_error *err) {
    TRY(tarn_job_check_open(job, &txn->env, err));
    txn->next_number = tarn_load_u32(txn->id_bytes) % FIRST_NUMBERS;
    txn->is_task = true;
    come_under_lease(job, txn);
    return TARN_OK;
}

tarn_status tarn_job_hand_over(const tarn_job *job, tarn_transaction *txn, tarn_buffer *out,
                               tarn_error *err) {
    TRY(tarn_json_format(out, err, "{\"result\":{\"job\":%s,\"actions\":%" PRId64 "}}\n", job->id.text,
                         (int64_t)(txn->removals.count + txn->additions.count)));
    TRY(tarn_transaction_write_actions(txn, out, err));
    /* Whoever closes the job after this check finds all of the files. A later attempt deletes its own. */
    TRY(tarn_job_check_open(job, &txn->env, err));
    txn->must_keep_files = true;
    return TARN_OK;
}

/* The driver */

typedef struct {
    const tarn_job *job;
    const tarn_env *env;
    tarn_arena arena, scratch;
    bool keeps_none;
    tarn_name_map kept, folders; /* the size of each file to keep; the folders that lead to them */
    size_t found;                /* of those files, whole */
} sweep;

static void sweep_done(sweep *s) {
    tarn_arena_done(&s->scratch);
    tarn_arena_done(&s->arena);
}

static bool is_own_file(const tarn_job *job, const char *path) {
    tarn_file_name name;
    return tarn_file_name_parse(path, &name) && memcmp(name.writer, job->id.text, TARN_LEASE_ID_LENGTH) == 0;
}

static tarn_status sweep_entry(void *context, const char *path, const tarn_entry *entry, bool *enter,
                               tarn_error *err) {
    sweep *s = context;
    if (entry->is_link || tarn_entry_is_hidden(entry)) return TARN_OK;
    *enter = s->keeps_none || tarn_name_map_find(&s->folders, path, strlen(path));
    if (entry->is_folder || !is_own_file(s->job, path)) return TARN_OK;
    const size_t *size = tarn_name_map_find(&s->kept, path, strlen(path));
    if (size) {
        s->found += *size == entry->size;
        return TARN_OK;
    }
    char *whole;
    tarn_arena_reset(&s->scratch);
    TRY_ALLOC(whole = tarn_table_path(&s->scratch, s->job->table->path, path), err);
    TRY(s->env->store->ops->remove(s->env->store, whole, err));
    tarn_folder_remove_empty(s->env, whole, strlen(s->job->table->path));
    return TARN_OK;
}

static tarn_status fail_repeated(const char *path, tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_TICKET", "two results name %s; give one for each task",
                     path);
}

static tarn_status take_addition(sweep *s, tarn_transaction *txn, tarn_file_action *action, tarn_error *err) {
    const char *path;
    TRY_ALLOC(path = tarn_arena_strdup(&s->arena, action->file.path), err);
    if (!is_own_file(s->job, path) || !action->partition_values || !action->stats)
        return tarn_ticket_fail(err);
    if (tarn_name_map_find(&s->kept, path, strlen(path))) return fail_repeated(path, err);
    TRY_ALLOC(tarn_name_map_put(&s->kept, &s->arena, path, strlen(path), action->file.size), err);
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        TRY_ALLOC(tarn_name_map_put(&s->folders, &s->arena, path, (size_t)(slash - path), 0), err);
    TRY(tarn_stats_count_rows(s->env->budget, action->stats, action->stats_length, &action->file.rows, err));
    return tarn_transaction_add_action(txn, action, err);
}

static tarn_status take_removal(tarn_transaction *txn, const char *path, tarn_error *err) {
    const tarn_data_file *file =
        txn->snapshot ? tarn_file_set_find(&txn->snapshot->state->files, path) : NULL;
    if (!file) return tarn_ticket_fail(err);
    if (tarn_name_map_find(&txn->removed_paths, path, strlen(path))) return fail_repeated(path, err);
    return tarn_transaction_remove(txn, file, err);
}

static tarn_status take_result(sweep *s, tarn_transaction *txn, const char *result, tarn_error *err) {
    SCOPED(tarn_ticket_reader_done) tarn_ticket_reader reader = {s->env, result};
    const tarn_json *json;
    TRY(tarn_ticket_next(&reader, "result", &json, err));
    if (!tarn_json_text_is(tarn_json_get(json, "job"), s->job->id.text))
        return tarn_fail(err, TARN_INVALID, "INVALID_TICKET", "a result is of another job");
    for (int64_t left = tarn_json_member_integer(json, "actions", 0); left > 0; left--) {
        tarn_file_action action;
        TRY(tarn_ticket_next(&reader, NULL, &json, err));
        if (!tarn_file_action_kind_of(json, &action.kind)) return tarn_ticket_fail(err);
        tarn_arena_reset(&s->scratch);
        TRY(tarn_file_action_parse(&s->scratch, action.kind, json, &action, err));
        TRY(action.kind == TARN_REMOVE ? take_removal(txn, action.file.path, err)
                                       : take_addition(s, txn, &action, err));
    }
    return TARN_OK;
}

tarn_status tarn_job_gather(const tarn_job *job, const char *const *results, size_t count,
                            tarn_transaction *txn, tarn_error *err) {
    SCOPED(sweep_done) sweep s = {job, &txn->env, {.budget = txn->env.budget}, {.budget = txn->env.budget}};
    tarn_lease cover;
    TRY(lease_of(job, COVERS_FILES, &txn->arena, &cover, err));
    for (size_t i = 0; i < count; i++) TRY(take_result(&s, txn, results[i], err));
    for (size_t i = 0; i < txn->additions.count; i++) {
        char *whole;
        TRY_ALLOC(whole = tarn_table_path(&txn->arena, txn->path, txn->additions.items[i].file.path), err);
        PUSH(txn->named, &txn->arena, err, whole);
    }
    TRY(close_job(job, s.env, err));
    /* From here on the transaction deletes the files if it fails. */
    txn->lease = cover;
    txn->makes_folder = job->makes_folder;
    come_under_lease(job, txn);
    TRY(tarn_folder_walk(s.env, txn->path, sweep_entry, &s, err));
    if (s.found == txn->additions.count) return TARN_OK;
    return tarn_fail(err, TARN_IO, "TASK_FILES_MISSING",
                     "%zu of the %zu files that tasks wrote are not in %s; every machine must see the same "
                     "storage at that path",
                     txn->additions.count - s.found, txn->additions.count, txn->path);
}

tarn_status tarn_job_discard(const tarn_job *job, const tarn_env *env, tarn_error *err) {
    SCOPED(sweep_done) sweep s = {job, env, {.budget = env->budget}, {.budget = env->budget}, true};
    tarn_lease cover;
    bool is_open;
    TRY(lease_of(job, COVERS_FILES, &s.arena, &cover, err));
    TRY(find_open(job, env, &is_open, err));
    if (!is_open) return TARN_OK;
    TRY(close_job(job, env, err));
    TRY(tarn_folder_walk(env, job->table->path, sweep_entry, &s, err));
    TRY(env->store->ops->remove(env->store, cover.path, err));
    if (job->table->version < 0)
        tarn_folder_remove_empty(env, cover.path, strlen(job->table->path) - job->makes_folder);
    return TARN_OK;
}
