#include "commit/lease.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "folder.h"

#define UUID_LENGTH 36

static const char *const kind_names[] = {"write", "restore", "vacuum"};

static uint64_t machine;

/* Equal for two processes only if they see the same process ids; 0 if that cannot be told. */
static void identify_machine(void) {
    struct {
        char boot[64], ids[64], host[256];
    } facts = {0};
    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool known = boot && fgets(facts.boot, sizeof facts.boot, boot) &&
                 readlink("/proc/self/ns/pid", facts.ids, sizeof facts.ids) > 0 &&
                 gethostname(facts.host, sizeof facts.host) == 0;
    if (boot) fclose(boot);
    machine = known ? XXH3_64bits(&facts, sizeof facts) : 0;
}

static uint64_t this_machine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_machine);
    return machine;
}

static int64_t lifetime(tarn_lease_kind kind) {
    return kind == TARN_LEASE_WRITE ? TARN_WRITE_LEASE_MILLIS : TARN_SHORT_LEASE_MILLIS;
}

tarn_status tarn_lease_take(const tarn_env *env, const char *root, tarn_lease_kind kind, const tarn_uuid *id,
                            int64_t version, tarn_arena *arena, tarn_lease *out, tarn_error *err) {
    *out = (tarn_lease){NULL, tarn_wall_micros() / 1000, lifetime(kind)};
    char *folder;
    TRY_ALLOC(folder = tarn_arena_printf(arena, "%s/" TARN_LEASE_FOLDER, root), err);
    /* Every write starts here, so this guards the log's folder too. */
    TRY(tarn_folder_refuse_links(env, folder, strlen(root), err));
    /* A commit on its way to an object store can land after its process has ended. */
    uint64_t holder = tarn_path_is_url(root) ? 0 : this_machine();
    TRY_ALLOC(out->path = tarn_arena_printf(arena, "%s/%s.%016" PRIx64 ".%ld.%" PRId64 ".%s", folder,
                                            id->text, holder, (long)getpid(), version, kind_names[kind]),
              err);
    tarn_status status = env->store->ops->mark(env->store, out->path, err);
    if (status) tarn_lease_drop(env, out);
    return status;
}

/* One that cannot be removed ends with its process, or in time. */
void tarn_lease_drop(const tarn_env *env, tarn_lease *lease) {
    tarn_error ignored;
    if (lease->path) env->store->ops->remove(env->store, TAKE(lease->path), &ignored);
}

char *tarn_job_lease_path(tarn_arena *arena, const char *root, const tarn_uuid *id, int number,
                          int64_t version) {
    return tarn_arena_printf(arena, "%s/" TARN_LEASE_FOLDER "/%s.%016d.%d.%" PRId64 ".%s", root, id->text, 0,
                             number, version, kind_names[TARN_LEASE_WRITE]);
}

bool tarn_lease_is_old(const tarn_lease *lease) {
    return tarn_wall_micros() / 1000 - lease->taken_millis > lease->lasts_millis / 4 * 3;
}

static bool parse_lease(const tarn_entry *entry, tarn_lease_entry *out) {
    if (strcspn(entry->name, ".") != UUID_LENGTH || !entry->name[UUID_LENGTH]) return false;
    char *at;
    uint64_t holder = strtoull(entry->name + UUID_LENGTH + 1, &at, 16);
    long process = *at == '.' ? strtol(at + 1, &at, 10) : 0;
    *out = (tarn_lease_entry){.version = *at == '.' ? strtoll(at + 1, &at, 10) : -1};
    memcpy(out->id, entry->name, TARN_LEASE_ID_LENGTH);
    for (size_t kind = 0; *at == '.' && kind < COUNT_OF(kind_names); kind++)
        if (strcmp(at + 1, kind_names[kind]) == 0) out->kind = (tarn_lease_kind)kind;
    bool has_ended =
        holder && holder == this_machine() && process > 0 && kill((pid_t)process, 0) && errno == ESRCH;
    out->is_live = !has_ended && tarn_wall_micros() / 1000 - entry->modified_millis < lifetime(out->kind);
    return true;
}

tarn_status tarn_leases_list(const tarn_env *env, const char *root, tarn_arena *arena, tarn_lease_list *out,
                             tarn_error *err) {
    const char *folder;
    tarn_entry_list entries;
    *out = (tarn_lease_list){0};
    TRY_ALLOC(folder = tarn_arena_printf(arena, "%s/" TARN_LEASE_FOLDER, root), err);
    TRY(env->store->ops->list(env->store, folder, (tarn_list_options){0}, arena, &entries, err));
    for (size_t i = 0; i < entries.count; i++) {
        tarn_lease_entry lease;
        if (!parse_lease(&entries.items[i], &lease)) continue;
        TRY_ALLOC(lease.path = tarn_arena_printf(arena, "%s/%s", folder, entries.items[i].name), err);
        PUSH(*out, arena, err, lease);
    }
    return TARN_OK;
}

const tarn_lease_entry *tarn_leases_find(const tarn_lease_list *leases, const char *file_name) {
    for (size_t i = 0; i < leases->count; i++)
        if (leases->items[i].kind == TARN_LEASE_WRITE && strstr(file_name, leases->items[i].id))
            return &leases->items[i];
    return NULL;
}

bool tarn_leases_have_live(const tarn_lease_list *leases, tarn_lease_kind kind) {
    for (size_t i = 0; i < leases->count; i++)
        if (leases->items[i].kind == kind && leases->items[i].is_live) return true;
    return false;
}
