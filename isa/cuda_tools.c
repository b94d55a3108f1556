#include "isa/cuda_tools.h"

#include "base/error.h"
#include "base/sort.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ELF_MACHINE_CUDA 190

/* Adds the folder `relative` to the one that really holds `program`, which it frees. */
static void add_beside(GPtrArray *folders, char *program, const char *relative) {
  char *real = program ? realpath(program, NULL) : NULL;
  if (real) {
    g_autofree char *folder = g_path_get_dirname(real);
    g_ptr_array_add(folders, g_build_filename(folder, relative, NULL));
  }
  free(real);
  g_free(program);
}

char *ws_cuda_tool_find(const char *name, GError **error) {
  g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
  const char *chosen = g_getenv("WARPSIM_CUDA_TOOLS");
  if (chosen && *chosen) {
    g_ptr_array_add(folders, g_strdup(chosen));
  } else {
    char *on_path = g_find_program_in_path(name);
    if (on_path)
      return on_path;
    add_beside(folders, g_find_program_in_path("nvcc"), ".");
    if (g_getenv("CUDA_HOME"))
      g_ptr_array_add(folders, g_build_filename(g_getenv("CUDA_HOME"), "bin", NULL));
    g_ptr_array_add(folders, g_strdup("/usr/local/cuda/bin"));
    add_beside(folders, g_strdup("/proc/self/exe"), "../.tools/bin");
  }
  for (unsigned i = 0; i < folders->len; i++) {
    g_autofree char *path = g_build_filename(folders->pdata[i], name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
      return g_canonicalize_filename(path, NULL);
  }
  g_set_error(error, WS_ERROR, WS_ERROR_INPUT,
              "cannot find %s. Install the CUDA Toolkit or conda-forge's cuda-%s (./dev build does that when "
              "nvcc is present), then put it on PATH or set WARPSIM_CUDA_TOOLS to its folder",
              name, name);
  return NULL;
}

static void become_standard_input(void *descriptor) {
  dup2(*(const int *)descriptor, STDIN_FILENO);
}

/* `directory` and `input`, a descriptor, may be NULL. Returns the tool's output. */
static char *run_tool(const char *const *arguments, const char *directory, int *input, GError **error) {
  g_auto(GStrv) command = g_strdupv((char **)arguments);
  char *path = ws_cuda_tool_find(arguments[0], error);
  if (!path)
    return NULL;
  g_free(command[0]);
  command[0] = path;
  /* Inside a traced program, the stand-in runtime must not be loaded into the tool. */
  g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
  g_autofree char *output = NULL;
  g_autofree char *complaint = NULL;
  int status;
  if (!g_spawn_sync(directory, command, environment, G_SPAWN_DEFAULT, input ? become_standard_input : NULL,
                    input, &output, &complaint, &status, error))
    return NULL;
  if (status) {
    g_set_error(error, WS_ERROR, WS_ERROR_INPUT, "%s failed: %.400s", arguments[0], g_strstrip(complaint));
    return NULL;
  }
  return g_steal_pointer(&output);
}

char *ws_cuda_tool_input(GBytes *bytes, GError **error) {
  g_autofree char *path = NULL;
  int descriptor = g_file_open_tmp("warpsim-XXXXXX.bin", &path, error);
  if (descriptor < 0)
    return NULL;
  g_close(descriptor, NULL);
  if (!g_file_set_contents_full(path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
                                G_FILE_SET_CONTENTS_NONE, 0600, error)) {
    g_unlink(path);
    return NULL;
  }
  return g_steal_pointer(&path);
}

/* The tools need a real file. This one has no name while they run, so Ctrl-C leaves nothing behind. */
char *ws_cuda_tool_run(const char *const *arguments, GBytes *input, GError **error) {
  g_autofree char *path = ws_cuda_tool_input(input, error);
  if (!path)
    return NULL;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    g_set_error(error, WS_ERROR, WS_ERROR_IO, "cannot open %s: %s", path, g_strerror(errno));
  g_unlink(path);
  if (descriptor < 0)
    return NULL;
  char *output = run_tool(arguments, NULL, &descriptor, error);
  close(descriptor);
  return output;
}

/* Moves the folder's files into `cubins`, in the order of their names, and removes the folder. */
static void collect_folder(const char *folder, GPtrArray *cubins) {
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  for (const char *name; listing && (name = g_dir_read_name(listing));)
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
  g_ptr_array_sort(paths, ws_compare_strings);
  for (unsigned i = 0; i < paths->len; i++) {
    char *contents;
    gsize size;
    if (g_file_get_contents(paths->pdata[i], &contents, &size, NULL))
      g_ptr_array_add(cubins, g_bytes_new_take(contents, size));
    g_unlink(paths->pdata[i]);
  }
  g_rmdir(folder);
}

GPtrArray *ws_cuda_extract_cubins(const char *path, GError **error) {
  g_autoptr(GPtrArray) cubins = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
  if (!file)
    return NULL;
  const guint8 *start = (const guint8 *)g_mapped_file_get_contents(file);
  if (g_mapped_file_get_length(file) > 20 && !memcmp(start, "\177ELF", 4) && start[18] == ELF_MACHINE_CUDA) {
    g_ptr_array_add(cubins, g_mapped_file_get_bytes(file));
    return g_steal_pointer(&cubins);
  }
  g_autofree char *folder = g_dir_make_tmp("warpsim-XXXXXX", error);
  if (!folder)
    return NULL;
  g_autofree char *absolute = g_canonicalize_filename(path, NULL);
  g_autofree char *output =
      run_tool((const char *[]){"cuobjdump", "-xelf", "all", absolute, NULL}, folder, NULL, error);
  collect_folder(folder, cubins);
  return output ? g_steal_pointer(&cubins) : NULL;
}
