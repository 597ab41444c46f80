/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* safetensors. */

#include "tests/fuzz/fuzz.h"

void
fuzz (const gchar *data, gsize size)
{
  fuzz_reader (GST_CUDAMAT_READ_SAFETENSORS, data, size);
}
