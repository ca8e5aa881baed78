test_sources = files(
  'random_rows.c',
  'sorter_test.c',
  'spool_test.c',
)
