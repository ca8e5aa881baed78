executable('test-threads', 'threads.c', dependencies: [tarn_dep, dependency('threads')])
