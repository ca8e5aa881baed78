test_sources = files(
  'codec_test.c',
  'decode_test.c',
  'reader_test.c',
  'store_test.c',
)
