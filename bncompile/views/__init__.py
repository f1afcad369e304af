"""Pictures of a network, its moral graph, its tree and its circuit, and a page that holds them all."""
