test_sources = files(
  'store_test.c',
)
