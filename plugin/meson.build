plugin_dir = get_option('libdir') / 'gstreamer-1.0'
library_name = 'gstcudamatrix-' + api_version

public_headers = files(
  'include/gst/cudamatrix/cudamatrix.h',
  'include/gst/cudamatrix/fortran.h',
)
install_headers(public_headers, subdir : 'gstreamer-1.0/gst/cudamatrix')

cudamatrix_dep = declare_dependency(link_with : cudamatrix_lib,
  include_directories : public_inc,
  dependencies : gst_dep,
  variables : {'pluginsdir' : meson.current_build_dir()})
meson.override_dependency(library_name, cudamatrix_dep)

shared_module('gstcudamatrix', 'plugin.c',
  dependencies : [cudamatrix_dep, dependency('dl')],
  gnu_symbol_visibility : 'hidden',
  install : true,
  install_dir : plugin_dir,
  install_rpath : '$ORIGIN/..')

# The library is named by its flags, or all that it links to would be required.
import('pkgconfig').generate(
  name : 'cudamatrix',
  filebase : library_name,
  description : 'Exchanges tensors with the matrix elements for GStreamer',
  libraries : ['-L${libdir}', '-l' + library_name],
  requires : gst_dep,
  subdirs : 'gstreamer-1.0',
  variables : ['pluginsdir=${libdir}/gstreamer-1.0'])

devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(devenv)

introspection = get_option('introspection').disable_auto_if(
  meson.is_subproject() or meson.is_cross_build() or
  get_option('b_sanitize') != 'none')
if (find_program('g-ir-scanner', required : introspection).found() and
    dependency('gobject-introspection-1.0', required : introspection).found())
  import('gnome').generate_gir(cudamatrix_lib,
    sources : public_headers[0],
    namespace : 'GstCudamat',
    nsversion : api_version,
    identifier_prefix : 'GstCudamat',
    symbol_prefix : 'gst_cudamat',
    header : 'gst/cudamatrix/cudamatrix.h',
    export_packages : library_name,
    includes : 'Gst-1.0',
    include_directories : public_inc,
    dependencies : gst_dep,
    extra_args : '--quiet',
    fatal_warnings : get_option('werror'),
    install : true)
endif
