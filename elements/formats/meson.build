# Only for decimal.cc, the door to fast_float.
add_languages('cpp', native : false)
meson.get_compiler('cpp').has_header('fast_float/fast_float.h', required : true)

core_deps += [
  dependency('json-glib-1.0'),
  dependency('libarchive'),
  dependency('openmp'),
  dependency('zlib'),
]

core_sources += files(
  'array.c',
  'cells.c',
  'decimal.cc',
  'fmmv.c',
  'input.c',
  'limit.c',
  'literal.c',
  'load.c',
  'mtx-header.c',
  'mtx.c',
  'npy.c',
  'npz-sparse.c',
  'npz.c',
  'number.c',
  'raw.c',
  'reader.c',
  'safetensors.c',
  'sparse.c',
  'table-columns.c',
  'table-guess.c',
  'table.c',
  'text.c',
  'unpack.c',
  'whole.c',
  'write.c',
  'writefile.c',
  'writemtx.c',
  'writenpy.c',
  'writenumber.c',
  'writeprint.c',
  'writeraw.c',
  'writetable.c',
)
