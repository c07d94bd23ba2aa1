/* The simulator in the place of the robot, through QEMU's standard input and output. */

#include "hardware.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool read_sensors(policy_inputs *inputs) {
    struct {
        policy_inputs inputs;
        float was_stood_up;
    } message;
    if (read(STDIN_FILENO, &message, sizeof message) != sizeof message) {
        exit(0);
    }
    *inputs = message.inputs;
    return message.was_stood_up != 0;
}

void drive_motors(float volts) {
    write(STDOUT_FILENO, &volts, sizeof volts);
}

void report_fault(const char *text) {
    fprintf(stderr, "fault: %s\n", text);
    exit(1);
}
