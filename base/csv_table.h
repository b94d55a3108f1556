/* The lines of a table that was read whole, and its header among them. */
#pragma once

#include <glib.h>

/* A line's cells are held all at once, and each takes some tens of bytes. */
#define WS_MAX_TABLE_LINE_BYTES (1U << 20)

/* Start with `WsTableLines lines = {path, text}`. The text is cut up in place. */
typedef struct {
  const char *path;
  char *rest;
  char *line;      /* NULL past the last */
  unsigned number; /* from 1 */
} WsTableLines;

/* Moves on to the next line that is not empty. Fails on one that is too long. */
gboolean ws_table_next_line(WsTableLines *lines, GError **error);

/* If `line` has both of these lower-case names as cells, in any letter case and with any usual separator: all
 * its cells in lower case, and `separator` is set. Else NULL. */
GStrv ws_table_header(const char *line, const char *name, const char *other_name, char *separator);

/* A row's cells as they were before a spreadsheet saved them: with decimal points, and without the mark that
 * keeps text from being a formula. NULL for a line that is no row: empty cells, a note, or sums. */
GStrv ws_table_row(const char *line, char separator);
