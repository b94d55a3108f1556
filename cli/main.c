#include <stdio.h>

int main(void) {
  puts("warpsim " WS_VERSION);
  return 0;
}
