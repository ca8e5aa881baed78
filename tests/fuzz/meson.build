fuzz_harness = static_library('fuzz', 'harness.c', 'memory_store.c', dependencies: query_dep)

# The targets put stand-ins in the place of these functions.
outside_world = ['tarn_local_store_new', 'tarn_s3_store_new', 'tarn_text_open_pipe']
checksums = ['XXH3_64bits', 'XXH3_64bits_withSeed', 'XXH3_64bits_digest', 'libdeflate_crc32']
transport = ['tarn_s3_client_new', 'tarn_s3_client_free', 'tarn_s3_transport_start', 'tarn_s3_transport_stop',
  'tarn_s3_transport_wait', 'nanosleep']

foreach name, target : {
  'delta': {'replaces': outside_world + checksums, 'sources': ['no_checksums.c']},
  'parquet': {'replaces': outside_world + checksums, 'sources': ['no_checksums.c']},
  's3': {'replaces': transport, 'sources': []},
  'sql': {'replaces': outside_world, 'sources': ['sql_mutator.c', '../sql/runner/script.c']},
  'text': {'replaces': outside_world, 'sources': []},
}
  link_args = get_option('fuzz') ? ['-fsanitize=fuzzer'] : []
  foreach function : target['replaces']
    link_args += '-Wl,--wrap=' + function
  endforeach
  program = executable('fuzz-' + name, name + '.c', target['sources'], get_option('fuzz') ? [] : 'replay.c',
    c_args: '-DTARN_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()), link_with: fuzz_harness,
    dependencies: query_dep, link_args: link_args)
  if not get_option('fuzz')
    # The seeds of SQL are tests already.
    inputs = name == 'sql' ? [] : ['--seeds']
    if import('fs').is_dir('regressions' / name)
      inputs += meson.current_source_dir() / 'regressions' / name
    endif
    if inputs.length() > 0
      test('fuzz-' + name, program, args: inputs, timeout: 600)
    endif
  endif
endforeach
