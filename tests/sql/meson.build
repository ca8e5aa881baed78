sql_runner = executable('test-sql', files('runner/check.c', 'runner/main.c', 'runner/script.c'),
  dependencies: [tarn_dep, cc.find_library('m')])
foreach mode : ['default', 'tiny-batches', 'spill', 'unoptimized', 'portable', 'broadcast-join',
                'partitioned-join', 'merge-join']
  test('sql-' + mode, sql_runner, args: ['--mode', mode, meson.current_source_dir()], timeout: 900)
endforeach
