/* For each observation on standard input, the instructions of a decision of a network, an agent and a device.
 * Each count includes setting up the arguments. */

#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "fieldq_policy.h"

#define SYSTICK ((volatile uint32_t *)0xe000e010)

static policy_runner runner;
static union {
    fieldq_agent agent;
    fieldq_device device;
} other;
static uint32_t ram[(POLICY_RAM_BYTES + 3) / 4];
static policy_inputs inputs;
static policy_action action;

static fieldq_status nothing(void) {
    return FIELDQ_OK;
}

/* 200,000 instructions more than nothing, to within the few that load the count. */
static fieldq_status spin(void) {
    uint32_t turns = 100000;
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
    return FIELDQ_OK;
}

static fieldq_status network(void) {
    return policy_act(&runner, &inputs, NULL, &action);
}

static fieldq_status agent(void) {
    return fieldq_agent_act(&other.agent, (const float *)&inputs, POLICY_INPUTS, NULL, 0, &action);
}

static fieldq_status device(void) {
    return policy_device_act(&other.device, &inputs, NULL, &action);
}

static void check(fieldq_status status) {
    if (status != FIELDQ_OK) {
        puts(fieldq_status_text(status));
        exit(1);
    }
}

__attribute__((noipa)) static uint32_t ticks(fieldq_status (*work)(void)) {
    uint32_t start = SYSTICK[2];
    fieldq_status status = work();
    uint32_t end = SYSTICK[2];
    check(status);
    return (start - end) & 0xffffff;
}

static unsigned instructions(fieldq_status (*work)(void)) {
    uint64_t unit = ticks(spin) - ticks(nothing);
    return (unsigned)(((uint64_t)(ticks(work) - ticks(nothing)) * 200001 + unit / 2) / unit);
}

int main(void) {
    const fieldq_config config = { .id = 1 };
    SYSTICK[1] = 0xffffff;
    SYSTICK[2] = 0;
    SYSTICK[0] = 5;
    check(policy_start(&runner));
    while (fread(&inputs, sizeof inputs, 1, stdin)) {
        printf("%u ", instructions(network));
        check(fieldq_agent_start(&other.agent, policy_file, POLICY_BYTES, POLICY_FINGERPRINT, ram, sizeof ram));
        printf("%u ", instructions(agent));
        check(policy_device_start(&other.device, &board_flash, &config, ram, sizeof ram));
        printf("%u\n", instructions(device));
    }
    return 0;
}
