/* What the main loop needs of the robot. */

#include "fieldq_policy.h"

/* Waits for the next 40 ms tick, and reads the sensors. It is true if the robot has just been stood up. */
bool read_sensors(policy_inputs *inputs);
void drive_motors(float volts);
void report_fault(const char *text);
