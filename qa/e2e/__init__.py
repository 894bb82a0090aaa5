"""End-to-end tests: the built agent under a real pmcd, on ibsim, beside OpenSM."""
