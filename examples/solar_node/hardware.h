/* What the firmware needs of the node. */

#include "fieldq_policy.h"

/* What a waking finds. The counts since the last one are in the clock's registers, which have a cell of their own. */
typedef struct {
    policy_inputs inputs;
    float seconds;
    float readings;
    float missed_hours;
} waking;

extern fieldq_flash flash;

waking wake(void);
/* Has the sensor read at this interval for an hour, and then boots again. RAM is lost. */
void deep_sleep(float interval_minutes);
void report_fault(const char *text);
