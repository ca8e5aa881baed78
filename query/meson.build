query_public_includes = include_directories('include')
query_includes = [query_public_includes, include_directories('.')]
query_libraries = [catalog_dep, s3_dep, dependency('libpcre2-8'), dependency('libutf8proc')]

query_sources = []
subdir('plan')
subdir('sql')
subdir('functions')
subdir('bind')
subdir('optimize')
subdir('exec')
subdir('adaptive')
subdir('scan')
subdir('commands')
subdir('session')
subdir('cluster')
subdir('observe')

query_objects = static_library('query', query_sources, include_directories: query_includes,
  dependencies: query_libraries, pic: true)
query_dep = declare_dependency(link_with: query_objects, include_directories: query_includes,
  dependencies: query_libraries)

# libtarn, as other programs link it.
tarn_library = shared_library('tarn', link_whole: query_objects, dependencies: query_libraries,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'include/exports.map',
  version: meson.project_version(), soversion: 0, install: true)
install_headers('include/tarn/tarn.h', subdir: 'tarn')
import('pkgconfig').generate(tarn_library, name: 'tarn', description: 'Spark SQL over Delta Lake tables and files')

# What tools may use: the whole engine, through its public headers alone.
tarn_dep = declare_dependency(include_directories: [query_public_includes, format_public_includes],
  dependencies: query_dep.partial_dependency(links: true, link_args: true))
