test_sources = files(
  'json_tree_test.c',
  'core_test.c',
  'codec_test.c',
  'decode_test.c',
  'legacy_test.c',
  'reader_test.c',
  'store_test.c',
  'value_text_test.c',
  'csv_test.c',
  'text_input_test.c',
  'library_test.c',
  'writer_test.c',
)
