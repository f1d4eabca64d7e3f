"""Dense vectors are searched exactly: their bytes are screened, and the few survivors are scored in float64."""
