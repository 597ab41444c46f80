examples = get_option('examples').disable_auto_if(meson.is_subproject())
example_app_dep = dependency('gstreamer-app-1.0', version : gst_req,
  required : examples)
if not example_app_dep.found()
  subdir_done()
endif

executable('weights', 'weights.c',
  dependencies : [cudamatrix_dep, example_app_dep])

if add_languages('fortran', native : false, required : false)
  executable('fmmv', 'fmmv.f90', link_with : cudamatrix_lib)
endif
