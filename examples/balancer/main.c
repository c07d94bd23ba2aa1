/* The robot's main loop. */

#include "hardware.h"

static const float VOLTS[POLICY_ACTIONS] = {
    [POLICY_ACTION_FULL_BACK] = -7.2f,
    [POLICY_ACTION_HALF_BACK] = -3.6f,
    [POLICY_ACTION_BRAKE] = 0.0f,
    [POLICY_ACTION_HALF_AHEAD] = 3.6f,
    [POLICY_ACTION_FULL_AHEAD] = 7.2f,
};

static policy_runner runner;

static void check(fieldq_status status) {
    if (status != FIELDQ_OK) {
        report_fault(fieldq_status_text(status));
    }
}

int main(void) {
    check(policy_start(&runner));
    for (;;) {
        policy_inputs inputs;
        /* After an error, such as a NaN from a sensor, the action stays as it is. */
        policy_action action = POLICY_ACTION_BRAKE;
        if (read_sensors(&inputs)) {
            check(policy_start_episode(&runner));
        }
        check(policy_act(&runner, &inputs, NULL, &action));
        drive_motors(VOLTS[action]);
    }
}
