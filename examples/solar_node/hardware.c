/* The simulator in the place of the node, through QEMU's standard input and output. */

#include "hardware.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "board.h"

fieldq_flash flash;
/* If it is not negative, the power fails once so many more words have been written. */
static int words_left;

static int write_until_cut(void *context, uint32_t offset, const void *bytes, size_t count) {
    for (size_t done = 0; done < count; done += 4) {
        if (words_left-- == 0) {
            deep_sleep(0);
        }
        board_flash.write(context, offset + done, (const char *)bytes + done, 4);
    }
    return 0;
}

waking wake(void) {
    struct {
        waking waking;
        float words_left;
    } message;
    if (read(STDIN_FILENO, &message, sizeof message) != sizeof message) {
        exit(0);
    }
    words_left = (int)message.words_left;
    flash = board_flash;
    flash.write = write_until_cut;
    return message.waking;
}

void deep_sleep(float interval_minutes) {
    write(STDOUT_FILENO, &interval_minutes, sizeof interval_minutes);
    board_reset();
}

void report_fault(const char *text) {
    fprintf(stderr, "fault: %s\n", text);
    exit(1);
}
