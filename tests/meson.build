subdir('sql')
subdir('fuzz')
subdir('races')

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

subdir('support')
foreach layer, layer_dep : {'format': text_dep, 'table': table_dep, 'catalog': catalog_dep, 'query': query_dep}
  subdir(layer)
  if test_sources.length() > 0
    # Criterion finds tests in a section that nothing refers to.
    test(layer, executable('test-' + layer, test_sources, dependencies: [layer_dep, support_dep, criterion],
      c_args: '-DTARN_SOURCE_FOLDER="@0@"'.format(meson.project_source_root()),
      link_args: '-Wl,--no-gc-sections'), timeout: 600)
  endif
endforeach
