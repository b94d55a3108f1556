/* One line of a CSV file. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Its cells, without their quotes and the spaces around them. */
GStrv ws_csv_split(const char *line, char separator);
/* Whether the whole cell is a number, as JSON spells them. */
gboolean ws_csv_is_number(const char *cell);
/* Line breaks become spaces, and text that a spreadsheet would take for a formula gets a leading '. */
void ws_csv_write(FILE *out, const char *const *cells);
