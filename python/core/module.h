/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The extension module cudamatrix._core, which _core.pyi describes. It uses
 * only Python's limited API, the library's public functions, and no header of
 * NumPy's. */

#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <gst/cudamatrix/cudamatrix.h>

G_BEGIN_DECLS

#define MAX_RANK 16

/* Runs statements that may wait, and that touch nothing of Python's. */
#define WITHOUT_GIL(...) \
  G_STMT_START \
  { \
    PyThreadState *saved = PyEval_SaveThread (); \
\
    __VA_ARGS__; \
    PyEval_RestoreThread (saved); \
  } \
  G_STMT_END

G_DEFINE_AUTOPTR_CLEANUP_FUNC (PyObject, Py_DecRef)

extern PyObject *error_type;

/* Raises cudamatrix.Error, and returns NULL. */
PyObject *raise_error (const GError *error);

/* Returns @text as a str, or None for NULL. Bytes that are not UTF-8 are
 * escaped as in a file name. */
PyObject *text_new (const gchar *text);

/* Appends @item, and takes its reference. It fails if @item is NULL, which
 * stands for an error that has been raised. */
gboolean list_append (PyObject *list, PyObject *item);

/* A type and a shape, together with their caps. It serves as a cache, so that
 * caps are built or parsed only when the format changes. */
typedef struct
{
  GstCaps *caps;
  /* The NumPy dtype of a result. */
  PyObject *descriptor;
  /* The type, as NumPy's letter for its kind and its size. */
  gchar kind;
  gint item_size;
  gint rank;
  Py_intptr_t shape[MAX_RANK];
} Format;

/* bfloat16, which NumPy lacks, goes by the letter for plain bytes. */
#define KIND_BFLOAT 'V'

/* array.c: NumPy's arrays, by the array interface. */

gboolean array_init (void);
gboolean format_set_caps (Format *self, GstCaps *caps);

/* A slab holds the copies of small inputs, and is reused once all of them are
 * freed. With malloc(), each batch's pages would go back to the system. */
typedef struct
{
  GstMemory *memory;
  guint8 *data;
  gsize used;
} Slab;

/* Returns a buffer of the NumPy array @array, and sets @format to its format.
 * Unless @borrow is set, the buffer is a copy, which goes into @slab if that is
 * not NULL. NULL with no exception means that @array is not row-major, or not
 * of a type that the elements have. */
GstBuffer *array_to_buffer (
    PyObject *array, Format *format, gboolean borrow, Slab *slab);

/* Returns a writable NumPy array, which may take over the memory of a writable
 * @buffer. */
PyObject *array_from_buffer (GstBuffer *buffer, const Format *format);

/* tensor.c: samples, and DLPack. */

typedef struct
{
  PyObject head;
  GstSample *sample;
  /* Its caps are the sample's. */
  Format format;
  /* For a tensor from another library, these are its GPU, or NULL, and its
   * stream. */
  gchar *device;
  gpointer stream;
} Tensor;

extern PyTypeObject *tensor_type;
extern PyType_Spec tensor_spec;

/* Takes @sample. @last, which may be NULL, caches the parsed caps from call to
 * call. */
PyObject *tensor_new (GstSample *sample, Format *last);

/* As array_to_buffer(), also for a Tensor. */
GstBuffer *object_to_buffer (
    PyObject *object, Format *format, gboolean borrow, Slab *slab);

/* Makes the tensor's own stream wait for all that has been queued to read it.
 * It needs no GIL. */
void tensor_fence (const Tensor *self);

PyObject *module_from_dlpack (PyObject *module, PyObject *args);
PyObject *module_snapshot (PyObject *module, PyObject *object);

/* element.c and pyline.c */

extern PyTypeObject *element_type;
extern PyType_Spec element_spec, line_spec;

PyObject *element_new (GstElement *element);

/* Every tp_dealloc ends with this. */
void object_free (gpointer object);

G_END_DECLS
