"""All that travels to the Hub with a model. These modules import only their flat siblings."""
