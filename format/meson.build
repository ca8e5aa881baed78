format_public_includes = include_directories('include')
format_includes = [format_public_includes, include_directories('.')]
format_libraries = [
  dependency('libzstd'), dependency('snappy'), dependency('liblz4'), dependency('libdeflate'),
  dependency('libbrotlidec'), dependency('libbrotlienc'), dependency('libxxhash'), dependency('liburing'),
  dependency('threads'), cc.find_library('m'),
]

format_sources = []
subdir('core')
subdir('io')
subdir('parquet')
subdir('arrow')

format_objects = static_library('format', format_sources, include_directories: format_includes,
  dependencies: format_libraries, pic: true)
format_dep = declare_dependency(link_with: format_objects, include_directories: format_includes,
  dependencies: format_libraries)

if get_option('engine') and not meson.is_subproject()
  subdir('text')
endif
