/* Temporary files for a test case. (GLib's isolated directories leak, which fails the sanitizer run.) */
#pragma once

#include <glib.h>
#include <glib/gstdio.h>
#include <unistd.h>

static inline void remove_scratch(void *path) {
  g_remove(path);
  g_free(path);
}

/* All are in one folder, which is removed when the test case ends. */
static inline char *scratch_file(const char *name, const char *content, gssize size) {
  char *folder = g_strdup_printf("%s/warpsim-test-%ld", g_get_tmp_dir(), (long)getpid());
  char *path = g_build_filename(folder, name, NULL);
  g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
  g_test_queue_destroy(remove_scratch, folder);
  g_test_queue_destroy(remove_scratch, g_strdup(path));
  g_remove(path);
  g_assert_true(g_file_set_contents_full(path, content, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  return path;
}
