/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "kernels/cuda/jit/compiler.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <nvrtc.h>
#include <string.h>

#include "kernels/cuda/toolkit.h"

#define CACHE_FOLDER "cudamatrix"
/* The hexadecimal digits of a SHA-256, with which a cached file begins. */
#define DIGITS 64

#define FUNCTIONS(X) \
  X (CompileProgram) \
  X (CreateProgram) \
  X (DestroyProgram) \
  X (GetCUBIN) \
  X (GetCUBINSize) \
  X (GetErrorString) \
  X (GetNumSupportedArchs) \
  X (GetPTX) \
  X (GetPTXSize) \
  X (GetProgramLog) \
  X (GetProgramLogSize) \
  X (GetSupportedArchs) \
  X (Version)

#define MEMBER(name) __typeof__ (nvrtc##name) *name;

typedef struct
{
  FUNCTIONS (MEMBER)
  gint *capabilities, n_capabilities;
  /* This checksum has been fed the compiler's identity, the options and the
   * headers. Each cache key begins as a copy of it. */
  GChecksum *identity;
} Nvrtc;

typedef struct
{
  const gchar *source, *target;
  gboolean as_ptx;
  GError **error;
} Compilation;

/* Without contraction, a value does not depend on what it is fused with. */
static const gchar *const options[] = { "-std=c++17", "-fmad=false", "-w" };

/* Calls @func on a thread that has ended by the time this returns. NVRTC 12
 * corrupts the heap if a thread that has used it ends while the process exits,
 * and nothing waits for the end of GStreamer's streaming threads. */
static gpointer
call_on_own_thread (GThreadFunc func, gpointer data, GError **error)
{
  g_autoptr (GError) cause = NULL;
  GThread *thread = g_thread_try_new ("nvrtc", func, data, &cause);

  if (thread)
    return g_thread_join (thread);

  GST_CUDAMAT_FAIL (error, NO_MEMORY, "cannot run NVRTC: %s", cause->message);
  return NULL;
}

static void
feed (GChecksum *checksum, const gchar *text)
{
  g_checksum_update (
      checksum, (const guchar *) text, (gssize) strlen (text) + 1);
}

/* The version has no patch level, so the library's size stands in for that. */
static GChecksum *
identify (const Nvrtc *nvrtc)
{
  GChecksum *checksum = g_checksum_new (G_CHECKSUM_SHA256);
  GStatBuf file = { 0 };
  gint major = 0, minor = 0;
  Dl_info library;

  nvrtc->Version (&major, &minor);
  if (dladdr ((gpointer) nvrtc->Version, &library))
    g_stat (library.dli_fname, &file);

  g_autofree gchar *version = g_strdup_printf (
      "%d.%d %" G_GINT64_FORMAT, major, minor, (gint64) file.st_size);

  feed (checksum, version);
  for (gsize i = 0; i < G_N_ELEMENTS (options); i++)
    feed (checksum, options[i]);
  for (guint i = 0; cuda_jit_header_texts[i]; i++)
    feed (checksum, cuda_jit_header_texts[i]);
  return checksum;
}

static gpointer
load (gpointer unused)
{
  const gchar *chosen = g_getenv ("GST_CUDAMAT_NVRTC");
  gpointer library = chosen && *chosen
      ? dlopen (chosen, RTLD_LAZY | RTLD_LOCAL)
      : cuda_open_library ("nvrtc", CUDA_VERSION / 1000);
  Nvrtc nvrtc = { NULL };

#define FIND(name) &&(nvrtc.name = dlsym (library, "nvrtc" #name))
  if (!(library FUNCTIONS (FIND))) {
    g_info ("kernels are not compiled: %s", dlerror ());
    return NULL;
  }

  nvrtc.GetNumSupportedArchs (&nvrtc.n_capabilities);
  nvrtc.capabilities = g_new0 (gint, nvrtc.n_capabilities + 1);
  nvrtc.GetSupportedArchs (nvrtc.capabilities);
  nvrtc.identity = identify (&nvrtc);
  return g_memdup2 (&nvrtc, sizeof nvrtc);
}

static gpointer
load_on_own_thread (gpointer unused)
{
  g_autoptr (GError) error = NULL;
  gpointer nvrtc = call_on_own_thread (load, NULL, &error);

  if (error)
    g_info ("kernels are not compiled: %s", error->message);
  return nvrtc;
}

static const Nvrtc *
get_nvrtc (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, load_on_own_thread, NULL);
}

/* The newest capability that NVRTC knows, up to @most, or 0. */
static gint
find_known (gint most)
{
  const Nvrtc *nvrtc = get_nvrtc ();
  gint newest = 0;

  for (gint i = 0; nvrtc && i < nvrtc->n_capabilities; i++) {
    if (nvrtc->capabilities[i] <= most)
      newest = MAX (newest, nvrtc->capabilities[i]);
  }
  return newest;
}

gboolean
cuda_jit_is_available (gint capability)
{
  return find_known (capability) > 0;
}

/* Returns the code of a Compilation, as GBytes. */
static gpointer
run_nvrtc (gpointer compilation)
{
  const Compilation *job = compilation;
  const Nvrtc *nvrtc = get_nvrtc ();
  const gchar *arguments[G_N_ELEMENTS (options) + 1] = { job->target };
  nvrtcProgram program = NULL;
  GBytes *code = NULL;
  gsize size = 0;

  memcpy (arguments + 1, options, sizeof options);

  nvrtcResult result = nvrtc->CreateProgram (&program, job->source, "kernel.cu",
      (gint) g_strv_length ((gchar **) cuda_jit_header_names),
      cuda_jit_header_texts, cuda_jit_header_names);

  if (result == NVRTC_SUCCESS)
    result =
        nvrtc->CompileProgram (program, G_N_ELEMENTS (arguments), arguments);
  if (result == NVRTC_SUCCESS)
    result = (job->as_ptx ? nvrtc->GetPTXSize : nvrtc->GetCUBINSize) (
        program, &size);

  if (result == NVRTC_SUCCESS) {
    gchar *data = g_malloc (size);

    (job->as_ptx ? nvrtc->GetPTX : nvrtc->GetCUBIN) (program, data);
    code = g_bytes_new_take (data, size);
  } else {
    nvrtc->GetProgramLogSize (program, &size);

    g_autofree gchar *log = g_malloc0 (size + 1);

    nvrtc->GetProgramLog (program, log);
    GST_CUDAMAT_FAIL (job->error, DEVICE,
        "NVRTC cannot compile a kernel: %s: %s", nvrtc->GetErrorString (result),
        log);
  }
  nvrtc->DestroyProgram (&program);
  return code;
}

/* The digest of a cached file. It covers @key too, so that a file under another
 * name counts as damaged. */
static gchar *
seal (const gchar *key, gconstpointer code, gsize size)
{
  return g_compute_hmac_for_data (
      G_CHECKSUM_SHA256, (const guchar *) key, strlen (key), code, size);
}

/* Returns NULL for a file that is missing or damaged. */
static GBytes *
read_cached (const gchar *path, const gchar *key)
{
  g_autofree gchar *contents = NULL;
  gsize size = 0;

  if (!g_file_get_contents (path, &contents, &size, NULL) || size <= DIGITS)
    return NULL;

  g_autofree gchar *digest = seal (key, contents + DIGITS, size - DIGITS);

  return memcmp (digest, contents, DIGITS) == 0
      ? g_bytes_new (contents + DIGITS, size - DIGITS)
      : NULL;
}

/* If this fails, the next run only has to compile again. */
static void
write_cached (const gchar *path, const gchar *key, GBytes *code)
{
  gsize size;
  gconstpointer data = g_bytes_get_data (code, &size);
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *digest = seal (key, data, size);
  g_autoptr (GString) contents = g_string_new (digest);

  g_string_append_len (contents, data, (gssize) size);
  g_mkdir_with_parents (folder, 0700);
  g_file_set_contents_full (path, contents->str, (gssize) contents->len,
      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600,
      NULL);
}

GBytes *
cuda_jit_compile (const gchar *source, const CudaDevice *device, GError **error)
{
  const Nvrtc *nvrtc = get_nvrtc ();

  g_return_val_if_fail (nvrtc != NULL, NULL);

  g_autoptr (GChecksum) checksum = g_checksum_copy (nvrtc->identity);
  gint known = find_known (device->capability);
  gboolean as_ptx = known != device->real_capability;
  /* Hopper's tensor core instructions need a target of their own, sm_90a. */
  g_autofree gchar *target = as_ptx
      ? g_strdup_printf ("-arch=compute_%d", known)
      : g_strdup_printf (
            "-arch=sm_%d%s", known, known == CUDA_HOPPER ? "a" : "");

  feed (checksum, target);
  feed (checksum, source);

  const gchar *key = g_checksum_get_string (checksum);
  g_autofree gchar *path =
      g_build_filename (g_get_user_cache_dir (), CACHE_FOLDER, key, NULL);
  GBytes *code = read_cached (path, key);

  if (code)
    return code;

  g_debug ("compiling %s:\n%s", key, source);
  code = call_on_own_thread (
      run_nvrtc, &(Compilation){ source, target, as_ptx, error }, error);
  if (code)
    write_cached (path, key, code);
  return code;
}
