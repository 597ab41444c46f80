core_sources += files(
  'addressing.c',
  'inlet.c',
  'job.c',
  'launch.c',
  'operands.c',
  'operator.c',
  'pads.c',
  'pairing.c',
  'plan.c',
  'run.c',
  'value.c',
)
