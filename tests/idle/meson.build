if not cuda_dep.found()
  subdir_done()
endif

# The first definition of a function wins, so these must be linked first.
idle_runtime = static_library('idle-runtime', 'launches.c', 'runtime.c',
  include_directories : root_inc,
  dependencies : [glib_dep, cuda_dep.partial_dependency(compile_args : true)],
  pic : true)

shared_module('idle-cuda', cuda_objects,
  objects : [idle_runtime.extract_all_objects(recursive : false),
    cuda_module.extract_all_objects(recursive : false)],
  dependencies : [glib_dep, cuda_dep, libm_dep],
  link_args : ['-Wl,--allow-multiple-definition', '-Wl,-Bsymbolic', '-Wl,--strip-debug'],
  link_language : 'c',
  build_rpath : cuda_libdir)

shared_module('late-destructors', 'late-destructors.c', dependencies : dependency('dl'))
