/* Learns from steps on standard input, in an agent and in a device that boots anew for each. A step is a
 * reward, an outcome or -1 to start an episode, whether action 0 is allowed, and the state. */

#include <stdio.h>
#include <string.h>

#include "board.h"
#include "fieldq_policy.h"

static policy_runner runner;
static fieldq_device device;
static uint32_t ram[(POLICY_RAM_BYTES + 3) / 4];

int main(void) {
    const fieldq_config config = { .id = 7, .has_no_clock = true };
    struct {
        float reward, outcome, allows_first;
        policy_inputs inputs;
    } step;
    if (policy_start(&runner) || fieldq_agent_seed(&runner.agent, 7)) {
        return 1;
    }
    while (fread(&step, sizeof step, 1, stdin)) {
        const bool allowed[POLICY_ACTIONS] = { step.allows_first > 0, true };
        policy_action in_ram = 9, in_flash = 9;
        fieldq_status status;
        memset(ram, 0xa5, sizeof ram);
        memset(&device, 0xa5, sizeof device);
        if ((status = policy_device_start(&device, &board_flash, &config, ram, sizeof ram))) {
            return status;
        }
        if (step.outcome < 0) {
            status = policy_explore(&runner, &step.inputs, allowed, &in_ram) |
                policy_device_explore(&device, &step.inputs, allowed, &in_flash);
        } else {
            fieldq_outcome outcome = (fieldq_outcome)step.outcome;
            status = policy_advance(&runner, step.reward, outcome, &step.inputs, allowed, &in_ram) |
                policy_device_advance(&device, step.reward, outcome, &step.inputs, allowed, &in_flash);
        }
        if (status || (status = fieldq_device_sleep(&device, 0))) {
            return status;
        }
        printf("%u %u\n", (unsigned)in_ram, (unsigned)in_flash);
    }
    return 0;
}
