#include "report/page.h"

#include "hardware/counters.h"
#include "report/format.h"
#include "report/gemm.h"
#include "report/json.h"
#include "report/page_text.h"

#define DESCRIBE_STALL(name, help) ws_json_string(&json, #name, help);
#define DESCRIBE_UNIT(name, scope, help) ws_json_string(&json, #name, help);

WsJson ws_page_begin(FILE *out) {
  fputs((const char *)page_head, out);
  WsJson json = {.out = out, .one_line = true};
  ws_json_begin_object(&json, NULL);
  ws_json_string(&json, "version", WS_VERSION);
  ws_json_begin_object(&json, "stalls");
  WS_STALLS(DESCRIBE_STALL)
  ws_json_end_object(&json);
  ws_json_begin_object(&json, "units");
  WS_UNITS(DESCRIBE_UNIT)
  ws_json_end_object(&json);
  ws_json_begin_object(&json, "key_units");
  WS_FOR_EACH_KEY(key, NULL)
    if (*key->unit)
      ws_json_string(&json, key->name, key->unit);
  ws_json_end_object(&json);
  return json;
}

void ws_page_end(WsJson *json) {
  ws_json_end_object(json);
  fputs((const char *)page_tail, json->out);
}

void ws_page_of_result(FILE *out, const WsResult *result, const WsGemmResult *gemm) {
  WsJson json = ws_page_begin(out);
  ws_json_begin_array(&json, "runs");
  ws_json_begin_object(&json, NULL);
  if (gemm)
    ws_report_gemm_members(&json, gemm);
  else
    ws_report_json_members(&json, result);
  ws_json_end_object(&json);
  ws_json_end_array(&json);
  ws_page_end(&json);
}

void ws_page_of_table(FILE *out, const GPtrArray *table) {
  WsJson json = ws_page_begin(out);
  ws_json_begin_array(&json, "rows");
  for (unsigned i = 1; i < table->len; i++)
    ws_json_row(&json, table->pdata[0], table->pdata[i]);
  ws_json_end_array(&json);
  ws_page_end(&json);
}
