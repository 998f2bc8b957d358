"""TinyLink, an imaginary LoRa receiver with eight channels, and the tank sensor that speaks to it."""
