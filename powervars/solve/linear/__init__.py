"""Linear systems as matrices, and their exact response to piecewise inputs."""
