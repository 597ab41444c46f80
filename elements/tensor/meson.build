core_sources += files(
  'block.c',
  'buffer.c',
  'engine.c',
  'gather.c',
  'info.c',
  'memory.c',
  'meta.c',
  'outlet.c',
  'pool.c',
  'stage.c',
  'timeline.c',
  'work.c',
)
