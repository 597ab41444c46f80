core_sources += files(
  'feed.c',
  'seek.c',
  'stream.c',
)
