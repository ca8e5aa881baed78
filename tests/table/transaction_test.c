/* Conflicts, protocols, leases and cleanup. */
#include <unistd.h>

#include "folder.h"
#include "maintain/restore.h"
#include "maintain/vacuum.h"
#include "table/table_fixture.h"

TestSuite(transaction, .init = table_fixture_start, .fini = table_fixture_stop);

#define IDS(low, high) ",'stats':'{^numRecords^:2,^minValues^:{^id^:" #low "},^maxValues^:{^id^:" #high "}}'"

static tarn_transaction *begin(void) {
    tarn_transaction *txn;
    ASSERT_OK(tarn_transaction_begin(&fixture.env, open_table(TARN_LATEST_VERSION), &txn, &err));
    return txn;
}

static tarn_status commit(tarn_transaction *txn) {
    tarn_status status = tarn_transaction_commit(txn, &(tarn_commit_info){"WRITE"}, NULL, &err);
    tarn_transaction_free(txn);
    return status;
}

/* Returns the new file's whole path. */
static const char *write_file(tarn_transaction *txn, const char *partition) {
    tarn_written_file file;
    tarn_value value = {.text = tarn_string_of(partition, strlen(partition))};
    ASSERT_OK(tarn_transaction_name_file(txn, &(tarn_file_request){&value, -1}, &fixture.arena, &file, &err));
    ASSERT_OK(tarn_transaction_add(txn, &file, &err));
    return test_write_file(&fixture, tarn_arena_printf(&fixture.arena, "t/%s", file.path), "x", 1);
}

typedef enum { APPEND, READ_LOW_IDS, READ_ALL, COMPACT_LOW, RECORD_APP, REPLACE_PARTITION, KIND_COUNT } work;

static tarn_transaction *start_work(work kind) {
    tarn_transaction *txn = begin();
    const tarn_snapshot *table = tarn_transaction_snapshot(txn);
    write_file(txn, "1");
    if (kind == READ_LOW_IDS) ASSERT_OK(tarn_transaction_read(txn, comparing(table, 0, TARN_LT, "10"), &err));
    if (kind == READ_ALL) ASSERT_OK(tarn_transaction_read(txn, NULL, &err));
    if (kind == RECORD_APP) ASSERT_OK(tarn_transaction_set_app(txn, "job", 1, &err));
    if (kind == REPLACE_PARTITION) ASSERT_OK(tarn_transaction_replace_partitions(txn, NULL, &err));
    if (kind == COMPACT_LOW) {
        tarn_transaction_keep_data(txn);
        ASSERT_OK(tarn_transaction_remove(txn, table->files[0], &err));
    }
    return txn;
}

Test(transaction, conflicts_are_those_of_serializability) {
    const struct {
        const char *lines;
        const char *conflicts; /* an x for each kind of work that it invalidates */
    } rivals[] = {
        {add_line("new", "1", IDS(5, 6)), ".xx..x"},
        {add_line("new", "2", IDS(50, 60)), "..x..."},
        {add_line("new", "2", ""), ".xx..."},
        {"{'remove':{'path':'low','dataChange':false}}", ".xxx.x"},
        {"{'remove':{'path':'high'}}", "..x..."},
        {add_line(
             "low", "1",
             ",'deletionVector':{'storageType':'i','pathOrInlineDv':'0','sizeInBytes':1,'cardinality':1}"),
         ".xxx.x"},
        {"{'txn':{'appId':'job','version':1}}", "....x."},
        {"{'txn':{'appId':'other','version':1}}", "......"},
        {"{'protocol':{'minReaderVersion':1,'minWriterVersion':3}}", "xxxxxx"},
        {"{'metaData':{'id':'x'}}", "xxxxxx"},
    };
    for (size_t i = 0; i < COUNT_OF(rivals); i++) {
        for (work kind = 0; kind < KIND_COUNT; kind++) {
            ASSERT_OK(tarn_folder_remove(&fixture.env, root, &err));
            create_table("", "");
            write_commit(1, tarn_arena_printf(&fixture.arena, "%s%s", add_line("low", "1", IDS(1, 2)),
                                              add_line("high", "2", IDS(20, 30))));
            tarn_transaction *txn = start_work(kind);
            write_commit(2, rivals[i].lines);
            write_commit(3, "{'commitInfo':{}}");
            bool conflicts = rivals[i].conflicts[kind] == 'x';
            cr_assert_eq(commit(txn), conflicts ? TARN_CONFLICT : TARN_OK, "rival %zu, work %d", i, kind);
            cr_assert_eq(test_count_files(&fixture), conflicts ? 4 : 6);
        }
    }
}

Test(transaction, a_stale_writer_cannot_enter_a_table_that_took_its_place) {
    create_table("", "");
    tarn_transaction *dropped = start_work(APPEND), *replaced = start_work(APPEND);
    ASSERT_OK(tarn_folder_remove(&fixture.env, root, &err));
    cr_assert_eq(commit(dropped), TARN_CONFLICT);
    create_table("", "'another':'table'");
    write_file(replaced, "1");
    cr_assert_eq(commit(replaced), TARN_CONFLICT);
    cr_assert_eq(test_count_files(&fixture), 1);
}

Test(transaction, cleanup_spares_a_running_writer_and_stops_an_idle_one) {
    create_table("", "'delta.checkpointInterval':'2','delta.logRetentionDuration':'interval 0 days'");
    tarn_transaction *running = start_work(APPEND), *idle = begin();
    for (int i = 0; i < 4; i++) ASSERT_OK(commit(begin()));
    ASSERT_OK(commit(running));
    usleep(20000);
    ASSERT_OK(commit(begin()));
    cr_assert_neq(access(test_path(&fixture, "t/_delta_log/00000000000000000003.json"), F_OK), 0);
    ASSERT_FAILS(commit(idle), TARN_CONFLICT, "cleaned up");
    cr_assert_eq(open_table(TARN_LATEST_VERSION)->file_count, 1);
}

static tarn_status vacuum(bool allow_any_retention) {
    tarn_vacuum_result result;
    return tarn_vacuum_table(&fixture.env, root, (tarn_vacuum_options){0, allow_any_retention},
                             &fixture.arena, &result, &err);
}

Test(transaction, vacuum_spares_a_running_write_and_yields_to_a_restore) {
    create_table("", "");
    tarn_transaction *txn = begin();
    const char *running = write_file(txn, "1"),
               *abandoned = test_write_file(&fixture, "t/p=1/abandoned", "x", 1);
    ASSERT_FAILS(vacuum(false), TARN_INVALID, "retentionDurationCheck");
    ASSERT_OK(vacuum(true));
    cr_assert(access(running, F_OK) == 0 && access(abandoned, F_OK) != 0);
    ASSERT_OK(commit(txn));
    txn = begin();
    ASSERT_OK(tarn_restore(txn, open_table(0), NULL, &err));
    cr_assert_eq(vacuum(true), TARN_CONFLICT);
    tarn_transaction_free(txn);
}

Test(transaction, partition_values_cannot_leave_the_table) {
    create_table("", "");
    tarn_transaction *txn = begin();
    cr_assert_not_null(strstr(write_file(txn, "../../x:%"), "/t/p=..%2F..%2Fx%3A%25/part-"));
    const char *long_value = tarn_arena_printf(&fixture.arena, "%01000d", 7);
    write_file(txn, long_value);
    ASSERT_OK(commit(txn));
    const tarn_snapshot *table = open_table(1);
    cr_assert_str_eq(matching_files(table, comparing(table, 1, TARN_EQ, long_value)),
                     tarn_arena_printf(&fixture.arena, "%s ", table->files[1]->path));
}

static const char *protocol_after(const char *key, const char *value) {
    tarn_transaction *txn = begin();
    tarn_metadata *metadata;
    ASSERT_OK(tarn_metadata_copy(&fixture.arena, tarn_transaction_metadata(txn), &metadata, &err));
    ASSERT_OK(tarn_properties_set(&metadata->properties, &fixture.arena, key, value, &err));
    ASSERT_OK(tarn_transaction_set_metadata(txn, metadata, &err));
    ASSERT_OK(commit(txn));
    const tarn_protocol *p = open_table(TARN_LATEST_VERSION)->protocol;
    const char *text = tarn_arena_printf(&fixture.arena, "%d %d", p->reader_version, p->writer_version);
    for (size_t i = 0; i < p->writer_features.count + p->reader_features.count; i++)
        text = i < p->writer_features.count
                   ? tarn_arena_printf(&fixture.arena, "%s %s", text, p->writer_features.items[i])
                   : tarn_arena_printf(&fixture.arena, "%s +%s", text,
                                       p->reader_features.items[i - p->writer_features.count]);
    return text;
}

Test(transaction, the_protocol_is_the_lowest_that_serves_and_forgets_nothing) {
    create_table("", "");
    cr_assert_str_eq(protocol_after("delta.appendOnly", "false"), "1 2");
    cr_assert_str_eq(protocol_after("delta.constraints.positive", "id > 0"), "1 3");
    cr_assert_str_eq(protocol_after("delta.columnMapping.mode", "name"), "2 5");
    cr_assert_str_eq(
        protocol_after("delta.enableDeletionVectors", "true"),
        "3 7 appendOnly changeDataFeed checkConstraints columnMapping generatedColumns invariants "
        "deletionVectors +columnMapping +deletionVectors");
}

Test(transaction, an_unmet_duty_is_refused_by_name_even_in_vacuum) {
    create_table("", "");
    write_commit(1,
                 "{'protocol':{'minReaderVersion':1,'minWriterVersion':7,'writerFeatures':['rowTracking']}}");
    tarn_transaction *txn;
    ASSERT_FAILS(tarn_transaction_begin(&fixture.env, open_table(1), &txn, &err), TARN_UNSUPPORTED,
                 "rowTracking");
    ASSERT_FAILS(vacuum(true), TARN_UNSUPPORTED, "rowTracking");
    create_table(",{^name^:^n^,^type^:^long^,^metadata^:{^delta.identity.start^:1}}", "");
    ASSERT_FAILS(tarn_transaction_begin(&fixture.env, open_table(0), &txn, &err), TARN_UNSUPPORTED,
                 "identityColumns");
}
