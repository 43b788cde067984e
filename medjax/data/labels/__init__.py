"""Classes and numbers: as files hold them, and as training takes them."""
