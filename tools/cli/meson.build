cli_sources = files(
  'arguments.c',
  'cell.c',
  'commands.c',
  'grid.c',
  'help.c',
  'main.c',
  'output.c',
  'progress.c',
  'repl.c',
  'xlsx.c',
)

# Loading these as shared libraries would take half of the command's start-up.
cli_archives = []
foreach name : ['zstd', 'snappy', 'lz4', 'deflate', 'brotlidec', 'brotlienc', 'brotlicommon', 'xxhash', 'uring', 'z',
                'pcre2-8', 'utf8proc']
  cli_archives += cc.find_library(name, static: true, required: get_option('static_command'))
endforeach

# These two are loaded on first use, which keeps start-up short: only their headers are needed here.
cli_libraries = cli_archives + [tarn_dep, dependency('threads'), dependency('dl'), cc.find_library('m'),
  dependency('libedit').partial_dependency(compile_args: true, includes: true),
  dependency('xlsxwriter').partial_dependency(compile_args: true, includes: true)]
