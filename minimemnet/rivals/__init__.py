"""The other readers, and memnet-plus. The paper's models never import this package."""
