test_sources = files(
  'decimal_test.c',
  'function_reference_test.c',
  'function_sweep_test.c',
  'marks_test.c',
  'adaptive_test.c',
  'join_test.c',
  'optimizer_test.c',
  'sql_fixture.c',
  'random_rows.c',
  'sorter_test.c',
  'spool_test.c',
  'bind_test.c',
)
