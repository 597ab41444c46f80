/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Converts between NumPy arrays and buffers, through NumPy's array interface.
 *
 * The buffer protocol joined the limited API only in Python 3.11. The array
 * interface is also several times quicker than DLPack, and passes read-only
 * arrays in every version of NumPy. */

#include "python/core/module.h"

#include <string.h>

/* A result up to this size is copied, so that it holds on to neither pinned
 * memory nor the rest of its batch. An input up to this size is copied to a
 * slab. */
#define SMALL_BYTES ((gsize) 256 << 10)

/* A slab has room for the largest batch of Pipeline.map(). */
#define SLAB_BYTES ((gsize) 3 << 20)
#define ALIGNMENT 64

/* These are the flags of the array interface. */
#define ROW_MAJOR 0x1
#define ALIGNED 0x100
#define NOT_SWAPPED 0x200
#define WRITABLE 0x400
#define HAS_DESCR 0x800
#define PLAIN (ROW_MAJOR | ALIGNED | NOT_SWAPPED)

/* What the capsule of __array_struct__ points to. */
typedef struct
{
  int two, rank;
  char kind;
  int item_size, flags;
  Py_intptr_t *shape, *strides;
  void *data;
  PyObject *descr;
} Interface;

/* The base object of a result's array. It holds either a map of the buffer or a
 * copy of the data. */
typedef struct
{
  PyObject head;
  Interface interface;
  Py_intptr_t shape[MAX_RANK];
  GstCudamatMap *map;
} Memory;

static const struct
{
  const gchar *name;
  gchar kind;
  gint size;
} types[] = {
  { "float32", 'f', 4 },
  { "float64", 'f', 8 },
  { "float16", 'f', 2 },
  { "bfloat16", KIND_BFLOAT, 2 },
  { "complex64", 'c', 8 },
  { "complex128", 'c', 16 },
  { "int8", 'i', 1 },
  { "int16", 'i', 2 },
  { "int32", 'i', 4 },
  { "int64", 'i', 8 },
  { "uint8", 'u', 1 },
  { "uint16", 'u', 2 },
  { "uint32", 'u', 4 },
  { "uint64", 'u', 8 },
  { "uint8", 'b', 1 },
};

/* NumPy's dtype for results of each type. It is quicker to give NumPy that than
 * a kind and a size. */
static PyObject *descriptors[G_N_ELEMENTS (types)];
static PyObject *asarray, *interface_name;
static PyTypeObject *memory_type;

gboolean
format_set_caps (Format *self, GstCaps *caps)
{
  g_autoptr (GError) error = NULL;
  g_autofree gint64 *shape = NULL;
  const gchar *name;
  guint rank, type = 0;

  if (!caps) {
    PyErr_SetString (error_type,
        "an output has bytes that are no tensor; put matrixparse or "
        "matrixconvert before it");
    return FALSE;
  }
  if (caps == self->caps)
    return TRUE;
  if (!gst_cudamat_caps_parse (caps, &name, &shape, &rank, &error)) {
    raise_error (error);
    return FALSE;
  }

  while (
      type + 1 < G_N_ELEMENTS (types) && !g_str_equal (types[type].name, name))
    type++;
  gst_caps_replace (&self->caps, caps);
  self->descriptor = descriptors[type];
  self->kind = types[type].kind;
  self->item_size = types[type].size;
  self->rank = (gint) rank;
  for (guint i = 0; i < rank; i++)
    self->shape[i] = shape[i];
  return TRUE;
}

static gboolean
format_set_interface (Format *self, const Interface *in)
{
  if (self->caps && self->kind == in->kind &&
      self->item_size == in->item_size && self->rank == in->rank &&
      (in->rank == 0 ||
          memcmp (self->shape, in->shape, in->rank * sizeof *in->shape) == 0))
    return TRUE;

  for (gsize i = 0; i < G_N_ELEMENTS (types); i++) {
    if (types[i].kind != in->kind || types[i].size != in->item_size ||
        in->kind == KIND_BFLOAT)
      continue;

    gint64 shape[MAX_RANK];
    g_autoptr (GError) error = NULL;

    /* gst_cudamat_caps_new() refuses a higher rank before it reads the
     * shape. */
    for (gint axis = 0; axis < MIN (in->rank, MAX_RANK); axis++)
      shape[axis] = in->shape[axis];

    g_autoptr (GstCaps) caps =
        gst_cudamat_caps_new (types[i].name, shape, in->rank, &error);

    if (!caps)
      raise_error (error);
    if (!caps || !format_set_caps (self, caps))
      return FALSE;
    self->kind = in->kind;
    return TRUE;
  }
  return FALSE;
}

static gsize
format_size (const Format *self)
{
  gsize size = self->item_size;

  for (gint i = 0; i < self->rank; i++)
    size *= self->shape[i];
  return size;
}

static GstBuffer *
copy_to_slab (Slab *slab, gconstpointer data, gsize size)
{
  if (slab->memory && GST_MINI_OBJECT_REFCOUNT_VALUE (slab->memory) == 1)
    slab->used = 0;
  if (!slab->memory || slab->used + size > SLAB_BYTES) {
    g_clear_pointer (&slab->memory, gst_memory_unref);
    slab->data = g_malloc (SLAB_BYTES);
    slab->used = 0;
    slab->memory = gst_memory_new_wrapped (
        0, slab->data, SLAB_BYTES, 0, SLAB_BYTES, slab->data, g_free);
  }

  gpointer copy = memcpy (slab->data + slab->used, data, size);

  slab->used += GST_ROUND_UP_N (size, ALIGNMENT);
  return gst_buffer_new_wrapped_full (0, copy, size, 0, size,
      gst_memory_ref (slab->memory), (GDestroyNotify) gst_mini_object_unref);
}

GstBuffer *
array_to_buffer (PyObject *array, Format *format, gboolean borrow, Slab *slab)
{
  g_autoptr (PyObject) capsule = PyObject_GetAttr (array, interface_name);
  const Interface *in = capsule ? PyCapsule_GetPointer (capsule, NULL) : NULL;

  if (!in || (in->flags & PLAIN) != PLAIN || !format_set_interface (format, in))
    return NULL;

  gsize size = format_size (format);

  if (size == 0)
    return gst_buffer_new ();
  if (borrow) {
    return gst_buffer_new_wrapped_full (
        GST_MEMORY_FLAG_READONLY, in->data, size, 0, size, NULL, NULL);
  }
  if (slab && size <= SMALL_BYTES)
    return copy_to_slab (slab, in->data, size);

  gpointer copy = g_try_malloc (size);

  if (!copy) {
    PyErr_NoMemory ();
    return NULL;
  }
  WITHOUT_GIL (memcpy (copy, in->data, size));
  return gst_buffer_new_wrapped (copy, size);
}

/* bfloat16 is widened to float32, whose upper half it is. */
static gpointer
copy_values (gconstpointer data, gsize size, gboolean widen)
{
  guint32 *copy = g_try_malloc (MAX (widen ? 2 * size : size, 1));

  if (copy && !widen && size > 0)
    memcpy (copy, data, size);
  for (gsize i = 0; copy && widen && i < size / 2; i++)
    copy[i] = (guint32) ((const guint16 *) data)[i] << 16;
  return copy;
}

static void
memory_fill (
    Memory *self, GstBuffer *buffer, gsize size, gboolean widen, GError **error)
{
  /* A pooled buffer is always copied, since its pool may stall without it. */
  gboolean keep = size > SMALL_BYTES && !widen && !buffer->pool &&
      !gst_buffer_get_parent_buffer_meta (buffer) &&
      gst_buffer_is_writable (buffer);
  gpointer data;
  GstCudamatMap *map = gst_cudamat_map (buffer,
      keep ? GST_MAP_READWRITE : GST_MAP_READ, "cpu", NULL, &data, error);

  if (map && keep) {
    self->map = map;
    self->interface.data = data;
  } else if (map) {
    self->interface.data = copy_values (data, size, widen);
    gst_cudamat_unmap (map, NULL);
  }
}

PyObject *
array_from_buffer (GstBuffer *buffer, const Format *format)
{
  gboolean widen = format->kind == KIND_BFLOAT;
  gsize size = format_size (format);
  g_autoptr (GError) error = NULL;

  if (gst_buffer_get_size (buffer) != size) {
    return PyErr_Format (error_type,
        "a result has %zu bytes, but its caps say %zu",
        gst_buffer_get_size (buffer), size);
  }

  g_autoptr (PyObject) object = PyType_GenericAlloc (memory_type, 0);
  Memory *self = (Memory *) object;

  if (!self)
    return NULL;

  memcpy (self->shape, format->shape, sizeof self->shape);
  self->interface = (Interface){ 2, format->rank, widen ? 'f' : format->kind,
    widen ? 4 : format->item_size, PLAIN | WRITABLE | HAS_DESCR, self->shape,
    .descr = format->descriptor };
  WITHOUT_GIL (memory_fill (self, buffer, size, widen, &error));
  if (!self->interface.data)
    return error ? raise_error (error) : PyErr_NoMemory ();
  return PyObject_CallFunctionObjArgs (asarray, object, NULL);
}

static PyObject *
memory_get_interface (PyObject *object, void *unused)
{
  return PyCapsule_New (&((Memory *) object)->interface, NULL, NULL);
}

static void
memory_dealloc (Memory *self)
{
  if (self->map)
    WITHOUT_GIL (gst_cudamat_unmap (self->map, NULL));
  else
    g_free (self->interface.data);
  object_free (self);
}

gboolean
array_init (void)
{
  static PyGetSetDef getters[] = {
    { "__array_struct__", memory_get_interface },
    { NULL },
  };
  static PyType_Slot slots[] = {
    { Py_tp_dealloc, memory_dealloc },
    { Py_tp_getset, getters },
    { 0 },
  };
  static PyType_Spec spec = { "cudamatrix._core.Memory", sizeof (Memory), 0,
    Py_TPFLAGS_DISALLOW_INSTANTIATION, slots };
  g_autoptr (PyObject) numpy = PyImport_ImportModule ("numpy");

  for (gsize i = 0; numpy && i < G_N_ELEMENTS (types); i++) {
    descriptors[i] = PyObject_CallMethod (numpy, "dtype", "s",
        types[i].kind == KIND_BFLOAT ? "float32" : types[i].name);
    if (!descriptors[i])
      return FALSE;
  }
  return numpy && (asarray = PyObject_GetAttrString (numpy, "asarray")) &&
      (interface_name = PyUnicode_InternFromString ("__array_struct__")) &&
      (memory_type = (PyTypeObject *) PyType_FromSpec (&spec));
}
