/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Shows ThreadSanitizer how GLib orders threads, which it does with futexes and
 * atomic operations in code that is not instrumented. Linked into a program,
 * these functions stand in front of GLib's own for every library. */

#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#include "elements/tensor/memory.h"

#define REAL(name) \
  ({ \
    static __typeof__ (name) *real; \
\
    if (!__atomic_load_n (&real, __ATOMIC_RELAXED)) \
      __atomic_store_n (&real, dlsym (RTLD_NEXT, #name), __ATOMIC_RELAXED); \
    __atomic_load_n (&real, __ATOMIC_RELAXED); \
  })

#define DEFINE_LOCK(Type, prefix) \
  void prefix##_lock (Type *lock) \
  { \
    REAL (prefix##_lock) (lock); \
    __tsan_acquire (lock); \
  } \
\
  gboolean prefix##_trylock (Type *lock) \
  { \
    gboolean locked = REAL (prefix##_trylock) (lock); \
\
    if (locked) \
      __tsan_acquire (lock); \
    return locked; \
  } \
\
  void prefix##_unlock (Type *lock) \
  { \
    __tsan_release (lock); \
    REAL (prefix##_unlock) (lock); \
  }

DEFINE_LOCK (GMutex, g_mutex)
DEFINE_LOCK (GRecMutex, g_rec_mutex)

void
g_cond_wait (GCond *cond, GMutex *lock)
{
  __tsan_release (lock);
  REAL (g_cond_wait) (cond, lock);
  __tsan_acquire (lock);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *lock, gint64 end_time)
{
  __tsan_release (lock);
  gboolean signalled = REAL (g_cond_wait_until) (cond, lock, end_time);
  __tsan_acquire (lock);
  return signalled;
}

void (g_once_init_leave) (volatile void *location, gsize result)
{
  __tsan_release ((void *) location);
  REAL (g_once_init_leave) (location, result);
}

gboolean (g_once_init_enter) (volatile void *location)
{
  gboolean first = REAL (g_once_init_enter) (location);

  __tsan_acquire ((void *) location);
  return first;
}

/* Whoever finds that it holds the last reference comes after the others. */
gboolean
g_atomic_ref_count_dec (gatomicrefcount *count)
{
  __tsan_release (count);
  gboolean last = REAL (g_atomic_ref_count_dec) (count);

  if (last)
    __tsan_acquire (count);
  return last;
}

gboolean
g_atomic_ref_count_compare (gatomicrefcount *count, gint value)
{
  gboolean equal = REAL (g_atomic_ref_count_compare) (count, value);

  if (equal)
    __tsan_acquire (count);
  return equal;
}

/* Only the last reference is left to GStreamer, so as to know which that is. An
 * instrumented decrement would still be at work as another thread frees it. */
__attribute__ ((no_sanitize_thread)) void
gst_mini_object_unref (GstMiniObject *object)
{
  GstCudamatBlock *block = GST_IS_BUFFER (object)
      ? gst_cudamat_buffer_peek_block (GST_BUFFER_CAST (object), NULL)
      : NULL;

  /* GStreamer's own calls do not come here, so the references that lead from a
   * buffer to its block may be dropped unseen. */
  if (block)
    __tsan_release (&block->refs);
  __tsan_release (object);
  for (gint refs = g_atomic_int_get (&object->refcount); refs > 1;
       refs = g_atomic_int_get (&object->refcount)) {
    if (g_atomic_int_compare_and_exchange (&object->refcount, refs, refs - 1))
      return;
  }
  __tsan_acquire (object);
  REAL (gst_mini_object_unref) (object);
}

gboolean
gst_mini_object_is_writable (const GstMiniObject *object)
{
  gboolean writable = REAL (gst_mini_object_is_writable) (object);

  if (writable)
    __tsan_acquire ((gpointer) object);
  return writable;
}

/* Work that one thread starts on another. */
typedef struct
{
  GThreadFunc thread_func;
  GFunc pool_func;
  gpointer data;
} Start;

static gpointer
start_thread (gpointer data)
{
  __tsan_acquire (data);

  g_autofree Start *start = data;
  gpointer result = start->thread_func (start->data);

  __tsan_release (g_thread_self ());
  return result;
}

GThread *
g_thread_new (const gchar *name, GThreadFunc func, gpointer data)
{
  Start *start = g_new (Start, 1);

  *start = (Start){ .thread_func = func, .data = data };
  __tsan_release (start);
  return REAL (g_thread_new) (name, start_thread, start);
}

gpointer
g_thread_join (GThread *thread)
{
  gpointer result = REAL (g_thread_join) (g_thread_ref (thread));

  __tsan_acquire (thread);
  g_thread_unref (thread);
  return result;
}

static void
start_in_pool (gpointer item, gpointer data)
{
  const Start *start = data;

  __tsan_acquire (item);
  start->pool_func (item, start->data);
}

GThreadPool *
g_thread_pool_new (GFunc func, gpointer user_data, gint max_threads,
    gboolean exclusive, GError **error)
{
  Start *start = g_new (Start, 1);

  *start = (Start){ .pool_func = func, .data = user_data };
  return REAL (g_thread_pool_new) (
      start_in_pool, start, max_threads, exclusive, error);
}

gboolean
g_thread_pool_push (GThreadPool *pool, gpointer item, GError **error)
{
  __tsan_release (item);
  return REAL (g_thread_pool_push) (pool, item, error);
}

void
g_async_queue_push (GAsyncQueue *queue, gpointer item)
{
  __tsan_release (item);
  REAL (g_async_queue_push) (queue, item);
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue, guint64 timeout)
{
  gpointer item = REAL (g_async_queue_timeout_pop) (queue, timeout);

  if (item)
    __tsan_acquire (item);
  return item;
}
