"""A two-wheeled robot that balances, loaded or empty, with a network of at most 4 KiB."""
