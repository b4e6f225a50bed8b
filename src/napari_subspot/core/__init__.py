"""Arrays in, arrays out: geometry, samplers and factorisations."""
