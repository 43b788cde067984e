"""Parts of neural networks, in pure JAX and Equinox. They know no model."""
