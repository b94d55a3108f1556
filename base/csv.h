/* One line of a CSV file. */
#pragma once

#include <glib.h>

/* Its cells, without their quotes and the spaces around them. */
GStrv ws_csv_split(const char *line, char separator);
