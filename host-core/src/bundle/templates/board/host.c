/* The host, with a serial port that nothing is plugged into. */

#include <stdlib.h>

#include "board.h"

bool board_receive(uint8_t *byte) {
    (void)byte;
    return false;
}

void board_send(const uint8_t *bytes, size_t count) {
    (void)bytes;
    (void)count;
}

void board_reset(void) {
    exit(0);
}
