/* Reads a large text file line by line, fast and in bounded memory. See byte_source.h for what it undoes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WS_MAX_LINE_BYTES (16U << 20)

typedef struct WsLineReader WsLineReader;

typedef struct {
  const char *text; /* terminated, without line end or outer blanks; valid until the next line is read */
  size_t length;
  uint64_t number; /* from 1 */
} WsTextLine;

/* Whole lines in memory, each with its line end. */
typedef struct {
  char *at, *end;
  uint64_t number; /* of the line before `at` */
  char line_end;
} WsLines;

static inline bool ws_is_blank(char c) {
  return c == ' ' || c == '\r' || c == '\t';
}

/* Takes the next line that is not blank, and terminates it in place. False if there is none. */
static inline bool ws_lines_next(WsLines *lines, WsTextLine *line) {
  while (lines->at < lines->end) {
    char *start = lines->at, *end = memchr(start, lines->line_end, (size_t)(lines->end - start));
    lines->at = end + 1;
    lines->number++;
    while (end > start && ws_is_blank(end[-1]))
      end--;
    *end = '\0';
    while (ws_is_blank(*start))
      start++;
    if (end > start) {
      *line = (WsTextLine){start, (size_t)(end - start), lines->number};
      return true;
    }
  }
  return false;
}

/* Passes over the lines before `next`, which is the start of one or the end of all. */
void ws_lines_skip_to(WsLines *lines, char *next);

/* With `read_ahead`, a second thread decompresses a file that proves to be long. */
WsLineReader *ws_line_reader_open(const char *path, bool read_ahead, GError **error);
void ws_line_reader_free(WsLineReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WsLineReader, ws_line_reader_free)

/* Skips blank lines. At the end `text` is NULL and `number` is the last line's. */
gboolean ws_line_reader_next(WsLineReader *reader, WsTextLine *line, GError **error);

/* The reader's next lines, for a caller that takes many at once; none at the file's end, and NULL on failure.
 * What the caller leaves of them comes again. */
WsLines *ws_line_reader_peek(WsLineReader *reader, GError **error);

/* Whether the last line has been reached, and has no line end. */
bool ws_line_reader_ended_in_line(const WsLineReader *reader);

/* Puts "path:line: " before the message, and returns FALSE. */
static inline gboolean ws_fail_at(const char *path, uint64_t line, GError **error) {
  g_prefix_error(error, "%s:%" G_GUINT64_FORMAT ": ", path, line);
  return FALSE;
}
