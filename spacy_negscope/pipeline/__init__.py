"""The component and what it adds to a Doc."""
