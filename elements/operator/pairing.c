/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Pairs what is queued on the stream's pad with the operands, and runs it.
 *
 * There is no thread of our own. The stream's thread runs the queue after all
 * that it adds, and an operand's thread does if the stream was waiting for it.
 */

#include "elements/operator/private.h"

#define WARN_AFTER (5 * G_TIME_SPAN_SECOND)
/* Of two unequal inputs the longer may be endless, so it is counted only for
 * this long. */
#define COUNT_FOR G_TIME_SPAN_SECOND
#define WATCHDOG_INTERVAL (250 * GST_MSECOND)

typedef enum
{
  STEP_IDLE,   /* there is nothing to do until more arrives */
  STEP_AGAIN,  /* something was dropped */
  STEP_EVENT,  /* pass on the event */
  STEP_GAP,    /* the same, with caps first if they can be known */
  STEP_BATCH,  /* launch the batch */
  STEP_FINISH, /* end the stream with the event */
  STEP_FAIL,   /* post the error */
} Step;

static gboolean
is_paired (
    const GstCudamatOperatorPrivate *self, const GstCudamatOperand *operand)
{
  return operand->inlet.pad && self->pairing != GST_CUDAMAT_PAIRING_LATEST;
}

void
gst_cudamat_pairing_reset (GstCudamatOperatorPrivate *self)
{
  self->flow = GST_FLOW_OK;
  self->sent_eos = FALSE;
  self->unequal = NULL;
  self->waiting_since = 0;
  if (self->watchdog) {
    gst_clock_id_unschedule (self->watchdog);
    g_clear_pointer (&self->watchdog, gst_clock_id_unref);
  }
}

gboolean
gst_cudamat_pairing_is_awaited_from (
    GstCudamatOperatorPrivate *self, const GThread *feeder)
{
  if (self->stream.feeder == feeder && self->stream.queue.length == 0)
    return TRUE;

  FOR_EACH_OPERAND (self, operand) {
    if (operand->inlet.awaited && operand->inlet.feeder == feeder)
      return TRUE;
  }
  return FALSE;
}

/* Makes the buffer that is first on @operand's pad its next value. */
static gboolean
take_value (GstCudamatOperand *operand, GstCudamatOrigin origin, GError **error)
{
  GstCudamatInlet *inlet = &operand->inlet;
  g_autoptr (GstBuffer) buffer = gst_cudamat_inlet_pop (inlet);

  if (!gst_cudamat_inlet_check (inlet, buffer, error))
    return FALSE;

  g_clear_pointer (&operand->next, gst_cudamat_value_unref);
  operand->next =
      gst_cudamat_value_new (origin, g_strdup (GST_PAD_NAME (inlet->pad)),
          g_steal_pointer (&buffer), &inlet->info);
  return TRUE;
}

gboolean
gst_cudamat_pairing_take_latest (
    GstCudamatOperatorPrivate *self, GError **error)
{
  GstMiniObject *head;

  FOR_EACH_OPERAND (self, operand) {
    while (!is_paired (self, operand) &&
        (head = gst_cudamat_inlet_peek (&operand->inlet))) {
      if (!GST_IS_BUFFER (head))
        gst_event_unref (gst_cudamat_inlet_pop (&operand->inlet));
      else if (!take_value (operand, GST_CUDAMAT_ORIGIN_LATEST, error))
        return FALSE;
    }
  }
  return TRUE;
}

static gboolean
watchdog_tick (GstClock *clock, GstClockTime time, GstClockID id, gpointer data)
{
  g_autoptr (GstElement) element = g_weak_ref_get (data);
  const gchar *late = NULL;

  if (!element)
    return TRUE;

  GstCudamatOperatorPrivate *self = gst_cudamat_operator_private (element);

  g_mutex_lock (&self->lock);
  gboolean counting = self->unequal != NULL;

  if (self->waiting_since > 0 && !self->warned &&
      g_get_monotonic_time () - self->waiting_since >= WARN_AFTER) {
    FOR_EACH_OPERAND (self, operand) {
      if (operand->inlet.awaited)
        late = operand->spec->name;
    }
    self->warned = TRUE;
  }
  g_mutex_unlock (&self->lock);

  if (counting) {
    gst_cudamat_pairing_run_later (self);
  } else if (late) {
    GST_ELEMENT_WARNING (element, STREAM, FAILED,
        ("the stream has waited 5 s for pad sink_%s", late), (NULL));
  }
  return TRUE;
}

static void
weak_ref_free (gpointer ref)
{
  g_weak_ref_clear (ref);
  g_free (ref);
}

/* Once started, the watchdog runs until the next flush or stop, which is
 * cheaper than setting a timer for each buffer. */
static void
start_waiting (GstCudamatOperatorPrivate *self)
{
  if (self->waiting_since > 0)
    return;

  self->waiting_since = g_get_monotonic_time ();
  self->warned = FALSE;
  if (self->watchdog)
    return;

  g_autoptr (GstClock) clock = gst_system_clock_obtain ();
  GWeakRef *ref = g_new (GWeakRef, 1);

  g_weak_ref_init (ref, self->element);
  self->watchdog = gst_clock_new_periodic_id (
      clock, gst_clock_get_time (clock) + WATCHDOG_INTERVAL, WATCHDOG_INTERVAL);
  gst_clock_id_wait_async (self->watchdog, watchdog_tick, ref, weak_ref_free);
}

static void
drop_data (GstCudamatInlet *inlet)
{
  while (gst_cudamat_inlet_peek (inlet))
    gst_mini_object_unref (gst_cudamat_inlet_pop (inlet));
}

/* After an error or the end, all is dropped but the one EOS. */
static Step
step_when_over (GstCudamatOperatorPrivate *self, GstEvent **event)
{
  FOR_EACH_OPERAND (self, operand) {
    if (is_paired (self, operand))
      drop_data (&operand->inlet);
  }
  drop_data (&self->stream);
  if (self->sent_eos || !self->stream.eos)
    return STEP_IDLE;

  self->sent_eos = TRUE;
  *event = gst_event_new_eos ();
  return self->flow == GST_FLOW_EOS ? STEP_FINISH : STEP_EVENT;
}

static Step
step_when_unequal (GstCudamatOperatorPrivate *self, GError **error)
{
  const GstCudamatInlet *stream = &self->stream, *other = &self->unequal->inlet;

  drop_data (&self->stream);
  FOR_EACH_OPERAND (self, operand)
    drop_data (&operand->inlet);

  start_waiting (self);
  if (!(stream->eos && other->eos) &&
      g_get_monotonic_time () - self->waiting_since < COUNT_FOR)
    return STEP_IDLE;

  GST_CUDAMAT_FAIL (error, SHAPE,
      "unequal lengths: pad sink had %s%" G_GUINT64_FORMAT
      " buffers and pad %s "
      "%s%" G_GUINT64_FORMAT
      "; set pairing=shortest or pairing=latest to allow "
      "that",
      stream->eos ? "" : "at least ", stream->received,
      GST_PAD_NAME (other->pad), other->eos ? "" : "at least ",
      other->received);
  return STEP_FAIL;
}

static Step
found_unequal (GstCudamatOperatorPrivate *self, GstCudamatOperand *operand)
{
  self->unequal = operand;
  self->waiting_since = 0;
  return STEP_AGAIN;
}

/* Whether @operand's pad is ready for the stream's next buffer or, @at_end, for
 * its EOS: STEP_BATCH if so. */
static Step
check_pad (GstCudamatOperatorPrivate *self, GstCudamatOperand *operand,
    gboolean at_end, GError **error)
{
  GstCudamatInlet *inlet = &operand->inlet;
  gboolean paired = is_paired (self, operand);
  gboolean each = self->pairing == GST_CUDAMAT_PAIRING_EACH;

  if (!gst_pad_is_linked (inlet->pad) && inlet->received == 0 &&
      (paired || !operand->next || operand->next == operand->set)) {
    GST_CUDAMAT_FAIL (error, SETTINGS, "pad %s is requested but not linked",
        GST_PAD_NAME (inlet->pad));
    return STEP_FAIL;
  }
  if (!paired && operand->next)
    return STEP_BATCH;
  if (inlet->stale || inlet->flushing)
    return STEP_IDLE;
  if (gst_cudamat_inlet_peek (inlet))
    return at_end && each ? found_unequal (self, operand) : STEP_BATCH;
  if (!inlet->eos)
    return at_end && !each ? STEP_BATCH : STEP_IDLE;

  /* A seek past the end of both leaves both empty, which is no fault. */
  if ((inlet->received == 0 || !paired) && !(at_end && operand->current)) {
    GST_CUDAMAT_FAIL (error, SHAPE, "pad %s ended without a buffer",
        GST_PAD_NAME (inlet->pad));
    return STEP_FAIL;
  }
  if (at_end)
    return STEP_BATCH;
  return each ? found_unequal (self, operand) : STEP_FINISH;
}

static Step
check_pads (GstCudamatOperatorPrivate *self, gboolean at_end, GError **error)
{
  Step result = STEP_BATCH;

  FOR_EACH_OPERAND (self, operand) {
    Step step = operand->inlet.pad ? check_pad (self, operand, at_end, error)
                                   : STEP_BATCH;

    operand->inlet.awaited = step == STEP_IDLE;
    if (step == STEP_IDLE)
      result = STEP_IDLE;
    else if (step != STEP_BATCH)
      return step;
  }

  if (result == STEP_IDLE)
    start_waiting (self);
  else
    self->waiting_since = 0;
  return result;
}

/* Takes a partner from each paired pad. Sets @gap if any is a gap. */
static gboolean
take_partners (GstCudamatOperatorPrivate *self, gboolean *gap, GError **error)
{
  FOR_EACH_OPERAND (self, operand) {
    if (!is_paired (self, operand))
      continue;

    if (!GST_IS_BUFFER (gst_cudamat_inlet_peek (&operand->inlet))) {
      gst_event_unref (gst_cudamat_inlet_pop (&operand->inlet));
      *gap = TRUE;
    } else if (!take_value (operand, GST_CUDAMAT_ORIGIN_PAIRED, error)) {
      return FALSE;
    }
  }
  return TRUE;
}

/* Hands the next values and the stream's caps over to the stream lock. */
static void
adopt (GstCudamatOperatorPrivate *self)
{
  gboolean replan =
      !gst_cudamat_info_equal (&self->in_info, &self->stream.info);

  if (replan)
    self->in_info = self->stream.info;

  FOR_EACH_OPERAND (self, operand) {
    GstCudamatValue *old = operand->current;

    /* What was paired does not outlive its pad. */
    if (!operand->inlet.pad && operand->next &&
        operand->next->origin == GST_CUDAMAT_ORIGIN_PAIRED) {
      gst_cudamat_value_unref (operand->next);
      operand->next =
          operand->set ? gst_cudamat_value_ref (operand->set) : NULL;
    }
    if (operand->next == old)
      continue;

    replan |= !old || !operand->next ||
        !gst_cudamat_info_equal (&old->info, &operand->next->info);
    operand->current =
        operand->next ? gst_cudamat_value_ref (operand->next) : NULL;
    if (old && old->used && old->origin != GST_CUDAMAT_ORIGIN_PAIRED &&
        !operand->previous)
      operand->previous = old;
    else if (old)
      gst_cudamat_value_unref (old);
  }

  if (replan)
    g_atomic_int_set (&self->replan, TRUE);
}

/* Takes the buffers up to the next event or, if they have partners, one. */
static gboolean
take_batch (GstCudamatOperatorPrivate *self, GError **error)
{
  GstCudamatInlet *stream = &self->stream;
  gboolean single = FALSE;

  FOR_EACH_OPERAND (self, operand)
    single |= is_paired (self, operand);

  if (!gst_cudamat_inlet_check (
          stream, g_queue_peek_head (&stream->queue), error))
    return FALSE;

  for (gboolean more = TRUE; more;) {
    g_ptr_array_add (self->batch, gst_cudamat_inlet_pop (stream));

    gpointer next = g_queue_peek_head (&stream->queue);

    more = !single && GST_IS_BUFFER (next) &&
        gst_cudamat_inlet_check (stream, next, NULL);
  }
  return TRUE;
}

static Step
step_on_data (GstCudamatOperatorPrivate *self, GstEvent **event, GError **error)
{
  GstMiniObject *head = g_queue_peek_head (&self->stream.queue);
  gboolean gap = !GST_IS_BUFFER (head);

  if (!take_partners (self, &gap, error))
    return STEP_FAIL;
  adopt (self);
  if (!gap)
    return take_batch (self, error) ? STEP_BATCH : STEP_FAIL;

  gst_cudamat_inlet_pop (&self->stream);
  if (!GST_IS_BUFFER (head)) {
    *event = GST_EVENT (head);
    return STEP_GAP;
  }

  /* A buffer whose partner is a gap has no result, and so becomes one. */
  if (GST_BUFFER_PTS_IS_VALID (head))
    *event =
        gst_event_new_gap (GST_BUFFER_PTS (head), GST_BUFFER_DURATION (head));
  gst_mini_object_unref (head);
  return *event ? STEP_GAP : STEP_AGAIN;
}

/* With pairing=shortest, an operand's end need not wait for the stream. */
static gboolean
shortest_has_ended (GstCudamatOperatorPrivate *self)
{
  FOR_EACH_OPERAND (self, operand) {
    GstCudamatInlet *inlet = &operand->inlet;

    if (self->pairing == GST_CUDAMAT_PAIRING_SHORTEST && inlet->eos &&
        !inlet->stale && inlet->received > 0 && self->stream.received > 0 &&
        !gst_cudamat_inlet_peek (inlet))
      return TRUE;
  }
  return FALSE;
}

static Step
next_step (GstCudamatOperatorPrivate *self, GstEvent **event, GError **error)
{
  FOR_EACH_OPERAND (self, operand)
    operand->inlet.awaited = FALSE;

  if (!self->engine || self->stream.flushing)
    return STEP_IDLE;
  if (self->flow != GST_FLOW_OK)
    return step_when_over (self, event);
  if (self->unequal)
    return step_when_unequal (self, error);

  GstMiniObject *head = gst_cudamat_inlet_peek (&self->stream);
  gboolean at_end = gst_cudamat_is_event (head, GST_EVENT_EOS);
  Step step;

  if (GST_IS_EVENT (head) && !at_end &&
      GST_EVENT_TYPE (head) != GST_EVENT_GAP) {
    *event = gst_cudamat_inlet_pop (&self->stream);
    return STEP_EVENT;
  }

  if (head)
    step = check_pads (self, at_end, error);
  else
    step = shortest_has_ended (self) ? STEP_FINISH : STEP_IDLE;

  if (step == STEP_BATCH && !at_end)
    return step_on_data (self, event, error);
  if (step != STEP_BATCH && step != STEP_FINISH)
    return step;

  adopt (self);
  self->flow = GST_FLOW_EOS;
  self->sent_eos = TRUE;
  *event =
      at_end ? gst_cudamat_inlet_pop (&self->stream) : gst_event_new_eos ();
  return STEP_FINISH;
}

static GstFlowReturn
take_step (GstCudamatOperatorPrivate *self, Step step, GstEvent *event,
    const GError *error)
{
  GstFlowReturn flow = GST_FLOW_OK;

  if (step == STEP_FAIL) {
    flow = gst_cudamat_post_error (self->element, error);
  } else if (step == STEP_BATCH) {
    flow = gst_cudamat_launch_buffers (
        self, (GstBuffer **) self->batch->pdata, self->batch->len);
    g_ptr_array_set_size (self->batch, 0);
  } else if (step == STEP_GAP) {
    gst_cudamat_launch_announce (self);
  } else if (step == STEP_FINISH) {
    flow = gst_cudamat_launch_finish (self);
  }

  if (gst_cudamat_is_event (event, GST_EVENT_SEGMENT))
    gst_event_copy_segment (event, &self->segment);
  if (event)
    gst_cudamat_outlet_push_event (&self->outlet, event);
  return flow;
}

GstFlowReturn
gst_cudamat_pairing_run (GstCudamatOperatorPrivate *self)
{
  GstFlowReturn result = GST_FLOW_OK;

  GST_PAD_STREAM_LOCK (self->outlet.pad);
  g_mutex_lock (&self->lock);
  for (;;) {
    g_autoptr (GError) error = NULL;
    GstEvent *event = NULL;
    Step step = next_step (self, &event, &error);

    gst_cudamat_operator_wake (self);
    if (step == STEP_IDLE)
      break;

    g_mutex_unlock (&self->lock);
    GstFlowReturn flow = take_step (self, step, event, error);
    g_mutex_lock (&self->lock);

    if (flow != GST_FLOW_OK)
      result = flow;
    /* A flush ends, and an unlinked pad may be linked again. */
    if (flow <= GST_FLOW_EOS && !self->stream.flushing)
      self->flow = flow;
  }
  if (result == GST_FLOW_OK)
    result = self->flow;
  g_mutex_unlock (&self->lock);
  GST_PAD_STREAM_UNLOCK (self->outlet.pad);
  return result;
}

GstFlowReturn
gst_cudamat_pairing_fail (GstCudamatOperatorPrivate *self, const GError *error)
{
  g_mutex_lock (&self->lock);
  gboolean first = self->flow != GST_FLOW_ERROR;

  self->flow = GST_FLOW_ERROR;
  gst_cudamat_operator_wake (self);
  g_mutex_unlock (&self->lock);

  if (first)
    gst_cudamat_post_error (self->element, error);
  gst_cudamat_pairing_run_later (self);
  return GST_FLOW_ERROR;
}

void
gst_cudamat_pairing_run_for_event (GstCudamatOperatorPrivate *self)
{
  g_mutex_lock (&self->lock);
  gboolean known = self->flow != GST_FLOW_OK;
  g_mutex_unlock (&self->lock);

  GstFlowReturn flow = gst_cudamat_pairing_run (self);

  /* No source will see this result, and report it. */
  if (!known && flow == GST_FLOW_NOT_NEGOTIATED)
    GST_ELEMENT_FLOW_ERROR (self->element, flow);
}

static void
run_async (GstElement *element, gpointer user_data)
{
  gst_cudamat_pairing_run_for_event (gst_cudamat_operator_private (element));
}

/* For a thread that has changed what the stream waits for, but must not be kept
 * waiting downstream itself. */
void
gst_cudamat_pairing_run_later (GstCudamatOperatorPrivate *self)
{
  g_mutex_lock (&self->lock);
  gboolean waiting = self->engine && self->waiting_since > 0 && !self->sent_eos;
  g_mutex_unlock (&self->lock);

  if (waiting)
    gst_element_call_async (GST_ELEMENT (self->element), run_async, NULL, NULL);
}
