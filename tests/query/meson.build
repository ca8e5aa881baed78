test_sources = files(
  'adaptive_test.c',
  'join_test.c',
  'optimizer_test.c',
  'sql_fixture.c',
  'random_rows.c',
  'sorter_test.c',
  'spool_test.c',
  'bind_test.c',
)
