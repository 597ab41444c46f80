/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* npz, dense and sparse. The input is a run of "NAME\0CONTENT" with "@@"
 * between them, and is zipped here, since a mutation would only spoil an
 * archive's sums. */

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

void
fuzz (const gchar *data, gsize size)
{
  static gchar zip[1 << 20];
  const gchar *end = data + size - (size > 0);
  struct archive *archive = archive_write_new ();
  gsize used = 0;

  archive_write_set_format_zip (archive);
  archive_write_zip_set_compression_store (archive);
  archive_write_set_bytes_per_block (archive, 0);
  archive_write_open_memory (archive, zip, sizeof zip - 1, &used);

  for (const gchar *name = data; *name && name + strlen (name) < end;) {
    const gchar *content = name + strlen (name) + 1;
    const gchar *next = memmem (content, end - content, "@@", 2);
    gsize length = (next ? next : end) - content;
    struct archive_entry *entry = archive_entry_new ();

    archive_entry_set_pathname (entry, name);
    archive_entry_set_filetype (entry, AE_IFREG);
    archive_entry_set_size (entry, (la_int64_t) length);
    if (archive_write_header (archive, entry) == ARCHIVE_OK)
      archive_write_data (archive, content, length);
    archive_entry_free (entry);
    name = next ? next + 2 : end;
  }

  archive_write_close (archive);
  archive_write_free (archive);
  zip[used] = *end;
  fuzz_reader (GST_CUDAMAT_READ_NPZ, zip, used + 1);
}
