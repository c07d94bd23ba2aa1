/* A board's memory.x defines POLICY, where the policy file is, and ARENA, the agent's RAM. */
__fieldq_policy_start = ORIGIN(POLICY);
__fieldq_policy_end = ORIGIN(POLICY) + LENGTH(POLICY);
__fieldq_arena_start = ORIGIN(ARENA);
__fieldq_arena_end = ORIGIN(ARENA) + LENGTH(ARENA);

INCLUDE defmt.x
