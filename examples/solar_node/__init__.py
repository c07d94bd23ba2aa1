"""A solar sensor node that chooses how long to sleep, and learns on as winter comes."""
