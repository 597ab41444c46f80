core_sources += files(
  'buffer.c',
  'info.c',
)
