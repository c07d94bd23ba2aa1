"""A LoRa fleet that learns its spreading factor and transmit power."""
