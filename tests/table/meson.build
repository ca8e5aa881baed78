test_sources = files(
  'deletion_vector_test.c',
  'log_test.c',
  'table_fixture.c',
  'transaction_test.c',
)
