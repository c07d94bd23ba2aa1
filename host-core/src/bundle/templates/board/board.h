/* What the examples need of a board: flash, a serial port and a reset. It is for trying a policy in QEMU
 * or on the host, and your own board's SDK takes its place. In QEMU, standard input and output, the time
 * and the exit status go through semihosting, which faults on a board that has no debugger. */

#ifndef BOARD_H
#define BOARD_H

#include "fieldq.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The pages that the program leaves free. In QEMU they outlast a reset. */
extern const fieldq_flash board_flash;

/* Takes a byte from the serial port, if one has come. */
bool board_receive(uint8_t *byte);
void board_send(const uint8_t *bytes, size_t count);

/* Boots again, as after deep sleep. On the host the program ends. */
void board_reset(void);

#ifdef __cplusplus
}
#endif

#endif
