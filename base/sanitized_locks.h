/* GLib's locks and reference counts are invisible to ThreadSanitizer. Include this wherever threads hand data
 * over through them.
 */
#pragma once

#include <glib.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

static inline gpointer ws_acquired(gpointer lock, gpointer item) {
  __tsan_acquire(lock);
  return item;
}

#define g_mutex_lock(mutex) (g_mutex_lock(mutex), __tsan_acquire(mutex))
#define g_mutex_unlock(mutex) (__tsan_release(mutex), g_mutex_unlock(mutex))
#define g_async_queue_push(queue, item) (__tsan_release(queue), g_async_queue_push(queue, item))
#define g_async_queue_pop(queue) ws_acquired(queue, g_async_queue_pop(queue))
#define g_async_queue_try_pop(queue) ws_acquired(queue, g_async_queue_try_pop(queue))
#define g_atomic_rc_box_release_full(box, clear) \
  (__tsan_release(box), g_atomic_rc_box_release_full(box, clear))
/* For the function that clears a box: all who held it are done with it. */
#define ws_took_last_reference(box) __tsan_acquire(box)
#else
#define ws_took_last_reference(box) ((void)(box))
#endif
