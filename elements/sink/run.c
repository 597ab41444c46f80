/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "elements/sink/run.h"

#include "elements/common.h"

GST_DEBUG_CATEGORY_EXTERN (gst_cudamat_sink_debug);
#define GST_CAT_DEFAULT gst_cudamat_sink_debug

/* How often the part file is brought up to date. */
#define SYNC_INTERVAL (250 * G_TIME_SPAN_MILLISECOND)
/* How long a stop waits for a pipe that accepts no data. */
#define STOP_TIMEOUT (2 * G_TIME_SPAN_SECOND)

GstFlowReturn
gst_cudamat_sink_run_fail (GstCudamatSinkRun *self, const GError *error)
{
  g_atomic_int_set (&self->failed, TRUE);
  if (g_atomic_int_compare_and_exchange (&self->reported, FALSE, TRUE))
    gst_cudamat_post_error (self->sink, error);
  return GST_FLOW_ERROR;
}

/* A state change can fail with no message, and an application's sync handler
 * can drop every message before we hear it. The pipeline's state shows a
 * failure in both cases. */
static void
check_pipeline_state (GstCudamatSinkRun *self)
{
  g_autoptr (GstElement) top = gst_cudamat_get_pipeline (self->sink);

  GST_OBJECT_LOCK (top);
  if (GST_STATE (top) == GST_STATE_PLAYING)
    g_atomic_int_set (&self->played, TRUE);
  if (GST_STATE_RETURN (top) == GST_STATE_CHANGE_FAILURE &&
      !g_atomic_int_get (&self->gets_messages))
    g_atomic_int_set (&self->failed, TRUE);
  GST_OBJECT_UNLOCK (top);
}

/* Gives a complete file its name or, if the run has failed, restores the old
 * file. */
static gboolean
commit_or_revert (GstCudamatSinkRun *self)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  if (g_atomic_int_get (&self->ended)) {
    if (g_atomic_int_get (&self->failed)) {
      GST_INFO_OBJECT (self->sink, "the run failed, so any old file stays");
      /* An empty array may have been written before the error was heard. */
      if (gst_cudamat_series_revert (self->series, &error) &&
          gst_cudamat_series_is_empty (self->series))
        gst_cudamat_series_discard (self->series);
    } else {
      GST_INFO_OBJECT (
          self->sink, "the run succeeded, so the file takes its name");
      gst_cudamat_series_commit (self->series, &error);
    }
  }
  g_mutex_unlock (&self->lock);

  if (error)
    gst_cudamat_sink_run_fail (self, error);
  return !error;
}

static void
release_run (GstCudamatSinkRun *self)
{
  if (self->bus) {
    g_signal_handlers_disconnect_by_data (self->bus, self);
    gst_bus_disable_sync_message_emission (self->bus);
    gst_clear_object (&self->bus);
  }

  g_mutex_lock (&self->lock);
  g_atomic_int_set (&self->ended, FALSE);
  g_clear_pointer (&self->series, gst_cudamat_series_free);
  g_mutex_unlock (&self->lock);
}

static void
stop_lingering (GstCudamatSinkRun *self)
{
  if (g_atomic_int_compare_and_exchange (&self->lingering, TRUE, FALSE))
    release_run (self);
}

/* Our own EOS does not mean success: another branch may still fail. The
 * pipeline's EOS comes here before the application gets it. */
static void
on_sync_message (GstBus *bus, GstMessage *message, GstCudamatSinkRun *self)
{
  GstMessageType type = GST_MESSAGE_TYPE (message);

  if (g_atomic_int_get (&self->lingering) &&
      !gst_cudamat_pipeline_is_stopping (self->sink)) {
    stop_lingering (self);
    return;
  }

  g_atomic_int_set (&self->gets_messages, TRUE);
  if (type == GST_MESSAGE_ERROR) {
    GST_DEBUG_OBJECT (
        self->sink, "heard an error from %s", GST_MESSAGE_SRC_NAME (message));
    g_atomic_int_set (&self->failed, TRUE);
  }

  if (type == GST_MESSAGE_STATE_CHANGED) {
    check_pipeline_state (self);
  } else if ((type == GST_MESSAGE_ERROR || type == GST_MESSAGE_EOS) &&
      g_atomic_int_get (&self->ended)) {
    commit_or_revert (self);
  }
}

/* Decides whether to go on waiting for a full pipe. If the base class has
 * unlocked the sink, this waits out a pause and gives up on a flush. */
static gboolean
on_stall (gint64 waited, gpointer user_data)
{
  GstCudamatSinkRun *self = user_data;

  GST_LOG_OBJECT (self->sink,
      "the pipe has taken nothing for %" G_GINT64_FORMAT " us", waited);
  if (self->stopping)
    return waited < STOP_TIMEOUT;
  if (g_atomic_int_get (&self->unlocked))
    self->interruption = gst_base_sink_wait_preroll (self->sink);
  return self->interruption == GST_FLOW_OK;
}

static gpointer
sync_regularly (gpointer user_data)
{
  GstCudamatSinkRun *self = user_data;
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  while (!self->stopping && gst_cudamat_series_sync (self->series, &error)) {
    g_cond_wait_until (
        &self->wake, &self->lock, g_get_monotonic_time () + SYNC_INTERVAL);
    check_pipeline_state (self);
  }
  g_mutex_unlock (&self->lock);

  if (error)
    gst_cudamat_sink_run_fail (self, error);
  return NULL;
}

/* Without a location or a format, tensors are printed. But messages replace the
 * printing, and names, times and labels need CSV. */
static GstCudamatWriteFormat
choose_format (const GstCudamatSinkSettings *settings)
{
  if (settings->location || settings->write.format != GST_CUDAMAT_WRITE_AUTO)
    return settings->write.format;
  if (settings->post_messages)
    return GST_CUDAMAT_WRITE_NONE;
  return settings->header || settings->time || settings->labels
      ? GST_CUDAMAT_WRITE_CSV
      : GST_CUDAMAT_WRITE_PRINT;
}

static GstCudamatSeries *
make_series (GstCudamatSinkRun *self, GError **error)
{
  GST_OBJECT_LOCK (self->sink);
  GstCudamatSinkSettings settings = *self->settings;
  g_autofree gchar *location = settings.location = g_strdup (settings.location);
  G_GNUC_UNUSED g_autofree gchar *labels = settings.labels =
      g_strdup (settings.labels);
  GST_OBJECT_UNLOCK (self->sink);

  settings.write.format = choose_format (&settings);
  settings.write.stall = on_stall;
  settings.write.user_data = self;

  g_autoptr (GstCudamatSeries) series =
      gst_cudamat_series_new (location, &settings.write, error);

  if (!series ||
      !gst_cudamat_records_configure (&self->records, &settings,
          gst_cudamat_series_get_format (series), error))
    return NULL;
  return g_steal_pointer (&series);
}

static gboolean
writes_directly (GstCudamatSinkRun *self)
{
  return gst_cudamat_series_is_direct (self->series);
}

/* A run begins here and not in start(). The base class calls that only between
 * NULL and READY, and a pipeline that plays twice need not go below READY. */
static gboolean
begin_run (GstCudamatSinkRun *self)
{
  g_autoptr (GstElement) top = gst_cudamat_get_pipeline (self->sink);
  g_autoptr (GError) error = NULL;

  gst_cudamat_records_clear (&self->records);
  self->interruption = GST_FLOW_OK;
  self->stopping = self->flushed = FALSE;
  self->gets_messages = self->played = self->failed = self->reported = FALSE;
  gst_cudamat_reset_errors (self->sink);
  gst_cudamat_guard_eos (self->sink);

  self->series = make_series (self, &error);
  if (!self->series) {
    gst_cudamat_sink_run_fail (self, error);
    return FALSE;
  }

  if (GST_IS_BIN (top) && (self->bus = gst_element_get_bus (top))) {
    GClosure *closure =
        g_cclosure_new (G_CALLBACK (on_sync_message), self, NULL);

    /* This keeps the sink alive during each call. */
    g_object_watch_closure (G_OBJECT (self->sink), closure);
    gst_bus_enable_sync_message_emission (self->bus);
    g_signal_connect_closure (self->bus, "sync-message", closure, FALSE);
  }
  GST_INFO_OBJECT (self->sink, "writing %s",
      writes_directly (self) ? "directly" : "to a part file");
  if (!writes_directly (self))
    self->sync_thread = g_thread_new ("matrixsink", sync_regularly, self);
  return TRUE;
}

static GstFlowReturn
write_failed (GstCudamatSinkRun *self, const GError *error)
{
  GstFlowReturn interruption = self->interruption;

  self->interruption = GST_FLOW_OK;
  return interruption != GST_FLOW_OK ? interruption
                                     : gst_cudamat_sink_run_fail (self, error);
}

/* Completes the part file. A run that has failed keeps the rows that it wrote
 * there, but does not write an empty array. */
static GstFlowReturn
finish_file (GstCudamatSinkRun *self)
{
  g_autoptr (GError) error = NULL;
  gboolean failed = g_atomic_int_get (&self->failed);
  GstCudamatTensor expected;

  g_mutex_lock (&self->lock);
  gboolean empty = gst_cudamat_series_is_empty (self->series);
  gboolean wanted = !g_atomic_int_get (&self->ended) && !(empty && failed);
  gboolean known =
      empty && gst_cudamat_records_expect (&self->records, &expected);

  if (wanted &&
      gst_cudamat_series_finish (
          self->series, known ? &expected : NULL, &error))
    g_atomic_int_set (&self->ended, TRUE);
  g_mutex_unlock (&self->lock);

  if (error)
    return write_failed (self, error);
  if (wanted && empty) {
    GST_ELEMENT_WARNING (self->sink, STREAM, FAILED,
        ("no buffers arrived, so the output is an empty array"), (NULL));
  }
  return GST_FLOW_OK;
}

static void
end_run (GstCudamatSinkRun *self)
{
  g_mutex_lock (&self->lock);
  self->stopping = TRUE;
  g_cond_signal (&self->wake);
  g_mutex_unlock (&self->lock);
  g_clear_pointer (&self->sync_thread, g_thread_join);

  if (!g_atomic_int_get (&self->played) || gst_cudamat_has_failed (self->sink))
    g_atomic_int_set (&self->failed, TRUE);
  /* If no buffer has come since a flushing seek, the earlier file is kept. */
  if (!self->flushed || !gst_cudamat_series_is_empty (self->series))
    finish_file (self);
  commit_or_revert (self);

  /* The application hears an error before we do, and may be stopping because of
   * one that is still on its way here. */
  if (self->bus && !g_atomic_int_get (&self->failed) &&
      gst_cudamat_pipeline_is_stopping (self->sink))
    g_atomic_int_set (&self->lingering, TRUE);
  else
    release_run (self);
}

void
gst_cudamat_sink_run_flush (GstCudamatSinkRun *self)
{
  g_autoptr (GError) error = NULL;
  GstCudamatSeries *series;

  g_mutex_lock (&self->lock);
  if ((g_atomic_int_get (&self->ended) || !writes_directly (self)) &&
      (series = make_series (self, &error))) {
    gst_cudamat_series_discard (self->series);
    gst_cudamat_series_free (self->series);
    self->series = series;
    GST_INFO_OBJECT (self->sink, "flushed, so the file starts over");
    self->flushed = TRUE;
    g_atomic_int_set (&self->ended, FALSE);
  }
  g_mutex_unlock (&self->lock);

  if (error)
    gst_cudamat_sink_run_fail (self, error);
}

gboolean
gst_cudamat_sink_run_before_change (
    GstCudamatSinkRun *self, GstStateChange transition)
{
  stop_lingering (self);
  if (transition == GST_STATE_CHANGE_PLAYING_TO_PAUSED)
    check_pipeline_state (self);
  return transition != GST_STATE_CHANGE_READY_TO_PAUSED || self->series ||
      begin_run (self);
}

void
gst_cudamat_sink_run_after_change (
    GstCudamatSinkRun *self, GstStateChange transition)
{
  if (GST_STATE_TRANSITION_NEXT (transition) <= GST_STATE_READY && self->series)
    end_run (self);
}

GstFlowReturn
gst_cudamat_sink_run_append (
    GstCudamatSinkRun *self, const GstCudamatTensor *tensor)
{
  g_autoptr (GError) error = NULL;

  g_mutex_lock (&self->lock);
  gst_cudamat_series_append (self->series, tensor, &error);
  /* A busy stream can starve the sync thread of the lock, so sync here too. */
  if (!error && g_get_monotonic_time () >= self->next_sync) {
    gst_cudamat_series_sync (self->series, &error);
    self->next_sync = g_get_monotonic_time () + SYNC_INTERVAL;
  }
  g_mutex_unlock (&self->lock);

  return error ? write_failed (self, error) : GST_FLOW_OK;
}

GstFlowReturn
gst_cudamat_sink_run_eos (GstCudamatSinkRun *self)
{
  check_pipeline_state (self);

  GstFlowReturn flow = finish_file (self);

  if (flow == GST_FLOW_OK && !g_atomic_int_get (&self->gets_messages) &&
      !commit_or_revert (self))
    return GST_FLOW_ERROR;
  return flow;
}

void
gst_cudamat_sink_run_init (GstCudamatSinkRun *self, GstBaseSink *sink,
    const GstCudamatSinkSettings *settings)
{
  self->sink = sink;
  self->settings = settings;
  g_mutex_init (&self->lock);
  g_cond_init (&self->wake);
}

void
gst_cudamat_sink_run_clear (GstCudamatSinkRun *self)
{
  stop_lingering (self);
  gst_cudamat_records_clear (&self->records);
  g_mutex_clear (&self->lock);
  g_cond_clear (&self->wake);
}
