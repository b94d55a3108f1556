/* A finished sweep as a tidy table: a row for each point, in the grid's order. */
#pragma once

#include "sweep/runner.h"

#include <stdio.h>

/* Packed rows, the column names first. In the sensitivity mode each group is ranked by speed-up. */
GPtrArray *ws_sweep_table(const WsSweepRun *run);
/* Keeps just the columns in `names`, which has commas between them. */
gboolean ws_table_select(GPtrArray *table, const char *names, GError **error);
/* The table's first row, before anything is simulated. */
GPtrArray *ws_sweep_table_head(const WsSweepRun *run);
void ws_write_table_aligned(FILE *out, const GPtrArray *table);
void ws_write_table_csv(FILE *out, const GPtrArray *table);
void ws_write_table_json_lines(FILE *out, const GPtrArray *table);
/* The sensitivity mode's table, for a terminal. */
void ws_write_table_ranking(FILE *out, const GPtrArray *table);
