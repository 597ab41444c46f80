shared_module('gstcudamatrix', 'plugin.c',
  include_directories : root_inc,
  link_with : cudamatrix_lib,
  dependencies : gst_dep,
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : get_option('libdir') / 'gstreamer-1.0',
  install_rpath : '$ORIGIN/..')
