core_sources += files(
  'array.c',
)
