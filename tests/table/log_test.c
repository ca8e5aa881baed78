/* Reading logs as other engines write them. Expectations follow Delta's PROTOCOL.md. */
#include <stdio.h>
#include <unistd.h>

#include "checkpoint.h"
#include "log/state.h"
#include "table/table_fixture.h"

TestSuite(log, .init = table_fixture_start, .fini = table_fixture_stop);

#define JOIN(...) tarn_arena_printf(&fixture.arena, __VA_ARGS__)
#define VECTOR(text) \
    ",'deletionVector':{'storageType':'i','pathOrInlineDv':'" text "','sizeInBytes':1,'cardinality':1}"

static void remove_log_file(const char *name) {
    cr_assert_eq(unlink(JOIN("%s/_delta_log/%s", root, name)), 0);
}

static tarn_status try_open(int64_t version) {
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    TRY(tarn_snapshot_open(&fixture.env, root, version, &snapshot, &err));
    return tarn_snapshot_load_files(snapshot, &fixture.env, NULL, &err);
}

Test(log, a_file_is_its_path_and_its_deletion_vector) {
    create_table("", "");
    write_commit(1, add_line("a", "1", ""));
    write_commit(2, JOIN("%s{'remove':{'path':'a'}}", add_line("a", "1", VECTOR("one"))));
    write_commit(3, "{'remove':{'path':'a'" VECTOR("other") "}}");
    write_commit(4, "{'remove':{'path':'a'" VECTOR("one") "}}");
    cr_assert_str_eq(tarn_data_file_deletions(open_table(2)->files[0])->text, "one");
    cr_assert_str_eq(matching_files(open_table(3), NULL), "a ");
    cr_assert_eq(open_table(4)->file_count, 0);
}

Test(log, paths_are_decoded_once_and_compared_decoded) {
    create_table("", "");
    write_commit(1, JOIN("%s%s", add_line("p=a%2520b/x+y", "a b", ""), add_line("p=%3a/z", "", "")));
    write_commit(2, "{'remove':{'path':'p%3D%3A/z'}}");
    cr_assert_str_eq(matching_files(open_table(1), NULL), "p=a%20b/x+y p=:/z ");
    cr_assert(tarn_vector_is_null(&open_table(1)->partitions.columns[0], 1));
    cr_assert_eq(open_table(2)->file_count, 1);
}

Test(log, a_compacted_log_stands_in_for_missing_commits) {
    create_table("", "");
    write_log_file("00000000000000000001.00000000000000000002.compacted.json",
                   JOIN("{'remove':{'path':'a'}}\n%s%s", add_line("b", "1", ""), add_line("a", "1", "")));
    write_commit(3, add_line("c", "1", ""));
    cr_assert_str_eq(matching_files(open_table(TARN_LATEST_VERSION), NULL), "b c ");
    ASSERT_FAILS(try_open(1), TARN_CORRUPT, "lacks version 1");
}

Test(log, a_checkpoint_carries_the_whole_state) {
    create_table("", "");
    write_commit(1, JOIN("%s{'txn':{'appId':'job','version':7}}\n"
                         "{'domainMetadata':{'domain':'kept','configuration':'c','removed':false}}\n"
                         "{'domainMetadata':{'domain':'gone','configuration':'c','removed':true}}\n"
                         "{'remove':{'path':'fresh','deletionTimestamp':%" PRId64 "}}\n"
                         "{'remove':{'path':'expired','deletionTimestamp':1}}\n",
                         add_line("a%2bb", "1", VECTOR("one") ",'tags':{'k':'v'},'stats':'{^numRecords^:5}'"),
                         tarn_wall_micros() / 1000));
    ASSERT_OK(tarn_checkpoint_write(&fixture.env, root, 1, &err));
    remove_log_file("00000000000000000000.json");
    remove_log_file("00000000000000000001.json");
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *snapshot = NULL;
    int64_t version;
    ASSERT_OK(tarn_snapshot_open_whole(&fixture.env, root, TARN_LATEST_VERSION, &snapshot, &err));
    const tarn_data_file *file = snapshot->files[0];
    cr_assert_eq(tarn_data_file_live_rows(file), 4);
    cr_assert_str_eq(file->extras->uri, "a%2bb");
    cr_assert_str_eq(tarn_properties_get(&file->extras->tags, "k"), "v");
    cr_assert(tarn_snapshot_app_version(snapshot, "job", &version) && version == 7);
    cr_assert_eq(snapshot->state->domains.list.count, 1);
    cr_assert_eq(snapshot->state->files.tombstones.count, 1);
    cr_assert_str_eq(snapshot->state->files.tombstones.items[0]->path, "fresh");
}

Test(log, a_damaged_checkpoint_gives_way_to_the_commits_while_they_last) {
    create_table("", "");
    write_commit(1, add_line("a", "1", ""));
    write_log_file("00000000000000000001.checkpoint.parquet", "PAR1 and no more");
    write_log_file("_last_checkpoint", "{'version':1");
    cr_assert_str_eq(matching_files(open_table(TARN_LATEST_VERSION), NULL), "a ");
    remove_log_file("00000000000000000000.json");
    ASSERT_FAILS(try_open(TARN_LATEST_VERSION), TARN_CORRUPT, "checkpoint.parquet");
}

Test(log, every_damaged_byte_of_a_commit_is_noticed_or_harmless) {
    create_table("", "");
    SCOPED(tarn_transaction_freep) tarn_transaction *txn = NULL;
    SCOPED(tarn_buffer_done) tarn_buffer commit = {.budget = &fixture.budget};
    ASSERT_OK(tarn_transaction_begin(&fixture.env, open_table(0), &txn, &err));
    ASSERT_OK(tarn_transaction_add(txn, &(tarn_written_file){"a", "{\"p\":\"1\"}", .size = 10}, &err));
    ASSERT_OK(tarn_transaction_commit(txn, &(tarn_commit_info){"WRITE"}, NULL, &err));
    const char *name = "t/_delta_log/00000000000000000001.json";
    ASSERT_OK(tarn_store_read_all(fixture.env.store, test_path(&fixture, name), &commit, &err));
    size_t key_end = strlen("{\"commitInfo\":{\"tarnChecksum\"");
    for (size_t i = 0; i < commit.size; i++) {
        commit.data[i] ^= 1;
        test_write_file(&fixture, name, commit.data, commit.size);
        commit.data[i] ^= 1;
        cr_assert(try_open(1) == TARN_CORRUPT || i < key_end, "byte %zu", i);
        if (i > 0 && i < key_end) continue;
        test_write_file(&fixture, name, commit.data, i);
        cr_assert_eq(try_open(1), TARN_CORRUPT, "cut at %zu", i);
    }
}

Test(log, refreshing_follows_new_commits_and_a_new_table) {
    create_table("", "");
    SCOPED(tarn_snapshot_cache_done) tarn_snapshot_cache cache = {0};
    tarn_snapshot *first, *second;
    ASSERT_OK(tarn_snapshot_cache_get(&cache, &fixture.env, root, &first, &err));
    write_commit(1, add_line("a", "1", ""));
    ASSERT_OK(tarn_snapshot_cache_get(&cache, &fixture.env, root, &second, &err));
    cr_assert(first->version == 0 && second->version == 1);
    tarn_snapshot_release(first);
    ASSERT_OK(tarn_snapshot_load_files(second, &fixture.env, NULL, &err));
    tarn_snapshot_release(second);
    write_commit(1, add_line("b", "1", ""));
    ASSERT_OK(tarn_snapshot_cache_get(&cache, &fixture.env, root, &first, &err));
    ASSERT_OK(tarn_snapshot_load_files(first, &fixture.env, NULL, &err));
    cr_assert_str_eq(matching_files(first, NULL), "b ");
    tarn_snapshot_release(first);
}

Test(log, a_time_finds_its_version_whatever_the_files_own_times) {
    create_table("", "");
    for (int version = 9; version >= 0; version--)
        write_commit(version, JOIN("{'commitInfo':{'timestamp':%d}}", 1000 + 10 * version));
    int64_t found;
    for (int64_t millis = 1000; millis < 1110; millis += 3) {
        ASSERT_OK(tarn_table_version_at(&fixture.env, root, millis * 1000, &found, &err));
        cr_assert_eq(found, MIN((millis - 1000) / 10, 9));
    }
    ASSERT_FAILS(tarn_table_version_at(&fixture.env, root, 999999, &found, &err), TARN_INVALID,
                 "before the earliest");
    ASSERT_FAILS(tarn_table_version_at(&fixture.env, root, INT64_MAX, &found, &err), TARN_INVALID, "future");
}

Test(log, foreign_bounds_are_widened_until_they_are_safe) {
    create_table(
        ",{^name^:^at^,^type^:^timestamp^},{^name^:^s^,^type^:^string^},{^name^:^d^,^type^:^decimal(38,6)^},"
        "{^name^:^x^,^type^:^double^}",
        "");
    write_commit(
        1, add_line(
               "a", "1",
               ",'stats':'{^numRecords^:2,^minValues^:{^id^:5,^d^:1.2345678901234568e+22,^x^:1},^maxValues^:"
               "{^id^:null,^at^:^2026-01-01T00:00:00.123Z^,^s^:^0123456789012345678901234567890b^,^x^:2}}'"));
    const tarn_snapshot *table = open_table(1);
    static const struct {
        uint32_t column;
        tarn_comparison comparison;
        const char *kept, *pruned;
    } tests[] = {
        {0, TARN_EQ, "1000", "4"},
        {1, TARN_EQ, "1", "2"},
        {2, TARN_EQ, "2026-01-01 00:00:00.123999", "2026-01-01 00:00:00.124"},
        {3, TARN_EQ, "0123456789012345678901234567890b\xf0\x9f\x98\x80", "0123456789012345678901234567890c"},
        {4, TARN_EQ, "12345678901234567890123.000001", "12345678000000000000000"},
        {5, TARN_EQ, "NaN", "0.5"},
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        cr_assert_str_eq(
            matching_files(table, comparing(table, tests[i].column, tests[i].comparison, tests[i].kept)),
            "a ");
        cr_assert_str_eq(
            matching_files(table, comparing(table, tests[i].column, tests[i].comparison, tests[i].pruned)),
            "");
    }
}

/* Spark's hash of 1L is -1712319331, which is bucket 13 of 16. */
Test(log, only_a_name_with_the_fingerprint_gives_a_bucket) {
    create_table("", "'tarn.bucketBy':'id','tarn.buckets':'16'");
    uint64_t fingerprint = open_table(0)->metadata->bucketing.fingerprint;
    const char *names[4] = {"data_00002.parquet"}, *lines = add_line(names[0], "1", "");
    for (int i = 1; i < 4; i++) {
        names[i] =
            JOIN("part-00000-00000000-0000-4000-8000-000000000000-t1-b%016" PRIx64 "_%05d.c000.parquet",
                 fingerprint + (i == 1), i == 2 ? 13 : 2);
        lines = JOIN("%s%s", lines, add_line(names[i], "1", ""));
    }
    write_commit(1, lines);
    const tarn_snapshot *table = open_table(1);
    cr_assert_str_eq(matching_files(table, comparing(table, 0, TARN_EQ, "1")),
                     JOIN("%s %s %s ", names[0], names[1], names[2]));
}

Test(log, large_statistics_survive_being_kept_compressed) {
    enum { FILES = 600, FILLER = 100000 };
    SCOPED(tarn_file_set_done) tarn_file_set set;
    SCOPED(tarn_stats_cache_done) tarn_stats_cache cache = {.text.budget = &fixture.budget};
    char *stats = tarn_arena_bytes(&fixture.arena, FILLER + 64);
    tarn_file_set_init(&set, &fixture.budget, false);
    for (int i = 0; i < FILES; i++) {
        int length = sprintf(stats, "{\"numRecords\":%d,\"x\":\"%0*d\"}", i, FILLER, i);
        tarn_file_action action = {
            .file.path = JOIN("%d", i), .stats = stats, .stats_length = (size_t)length};
        ASSERT_OK(tarn_file_set_apply(&set, &action, &err));
    }
    cr_assert_gt(set.stats.items[FILES - 2].plain_size, 0);
    for (int i = FILES; i-- > 0;) {
        tarn_file_action action;
        int length = sprintf(stats, "{\"numRecords\":%d,\"x\":\"%0*d\"}", i, FILLER, i);
        ASSERT_OK(tarn_file_set_action(&set, tarn_file_set_find(&set, JOIN("%d", i)), TARN_ADD, &cache,
                                       &action, &err));
        cr_assert(action.stats_length == (size_t)length &&
                  memcmp(action.stats, stats, action.stats_length) == 0);
    }
}
