"""What things are: errors, units, expressions, elements and waveforms."""
