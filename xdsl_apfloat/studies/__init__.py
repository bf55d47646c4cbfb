"""Questions about a kernel that take more than one plain run to answer."""
